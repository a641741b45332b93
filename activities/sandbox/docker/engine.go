// Package docker runs sandboxes in containers. It uses the Engine API alone, and
// shares no path or socket with the engine, which may be on another machine.
package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Kind is the name users write in an experiment file.
const Kind = "docker"

const (
	connectTimeout = 20 * time.Second
	// An engine slows down for everyone when it makes many containers at once.
	launchesAtOnce = 4
)

// Engine is a Docker engine. It is safe for concurrent use.
type Engine struct {
	// OnWait is told of each pull or build, which may take long.
	OnWait func(doing string)

	api      *client.Client
	info     system.Info
	hostname string // of this machine, not the engine's
	launches chan struct{}
	inFlight singleflight.Group // images and shared volumes
	volumes  sync.Map           // the name of each shared folder's volume
}

// Connect finds the engine that the docker command would use, and removes the
// containers that dead nightlab processes left on it.
func Connect(ctx context.Context) (*Engine, error) {
	options, err := findEngine()
	if err != nil {
		return nil, err
	}
	e := &Engine{OnWait: func(string) {}, launches: make(chan struct{}, launchesAtOnce)}
	if e.api, err = client.New(options...); err != nil {
		return nil, fmt.Errorf("the Docker engine's address is not usable: %w", err)
	}
	if e.hostname, err = os.Hostname(); err != nil {
		return nil, err
	}
	if err := e.checkEngine(ctx); err != nil {
		return nil, err
	}
	e.sweep(ctx)
	return e, nil
}

func (e *Engine) checkEngine(ctx context.Context) error {
	address := e.api.DaemonHost()
	if strings.HasPrefix(address, "ssh:") {
		return fmt.Errorf("nightlab cannot reach a Docker engine at %s; forward its socket with `ssh -L`, and set DOCKER_HOST to that", address)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	answer, err := e.api.Info(ctx, client.InfoOptions{})
	switch e.info = answer.Info; {
	case err != nil && strings.Contains(err.Error(), "permission denied"):
		return fmt.Errorf("you may not use the Docker engine at %s; join the docker group, or use a rootless engine", address)
	case client.IsErrConnectionFailed(err) || errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no Docker engine answers at %s; start Docker Desktop, Colima or dockerd, or set DOCKER_HOST", address)
	case err != nil:
		return fmt.Errorf("the Docker engine at %s: %w", address, err)
	case e.info.OSType != "linux":
		return fmt.Errorf("the Docker engine at %s runs %s containers; switch it to Linux ones", address, e.info.OSType)
	}
	return nil
}

// findEngine takes DOCKER_HOST, else DOCKER_CONTEXT, else the current context.
// It reads the docker command's files itself, since their library is very large.
func findEngine() ([]client.Opt, error) {
	fromEnv := []client.Opt{client.FromEnv}
	if os.Getenv(client.EnvOverrideHost) != "" {
		return fromEnv, nil
	}
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker"))
	var config struct{ CurrentContext string }
	if err := readJSON(filepath.Join(dir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext, "default")
	if name == "default" {
		return fromEnv, nil
	}
	return contextOptions(filepath.Join(dir, "contexts"), name)
}

func contextOptions(dir, name string) ([]client.Opt, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dir, "meta", id, "meta.json"), &meta); err != nil {
		return nil, fmt.Errorf("the Docker context %q: %w; choose another with `docker context use`", name, err)
	}
	pem := func(name string) string {
		path := filepath.Join(dir, "tls", id, "docker", name+".pem")
		if !hostpath.Exists(path) {
			return ""
		}
		return path
	}
	options := []client.Opt{client.WithHost(meta.Endpoints.Docker.Host)}
	if ca, cert := pem("ca"), pem("cert"); ca != "" || cert != "" {
		options = append(options, client.WithTLSClientConfig(ca, cert, pem("key")))
	}
	return options, nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")); text != "" {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// once calls produce, unless a call with the same key is under way, whose result it then shares.
func (e *Engine) once(key string, produce func() (string, error)) (string, error) {
	made, err, _ := e.inFlight.Do(key, func() (any, error) { return produce() })
	return made.(string), err
}

// Limits bound what a container may use. Zero means no limit.
type Limits struct {
	CPUs   float64
	Memory int64 // bytes
	PIDs   int64
}

// Unenforced says, in a sentence each, which limits this engine will not apply.
func (e *Engine) Unenforced(limits Limits) []string {
	_, unenforced := e.resources(limits)
	return unenforced
}

func (e *Engine) resources(limits Limits) (r container.Resources, unenforced []string) {
	enforced := func(key string, wanted, supported bool) bool {
		if supported = supported && e.info.CgroupDriver != "none"; wanted && !supported {
			unenforced = append(unenforced, "the Docker engine cannot enforce limits."+key+", since it lacks that cgroup controller")
		}
		return wanted && supported
	}
	if enforced("cpus", limits.CPUs > 0, e.info.CPUCfsQuota) {
		if limits.CPUs > float64(e.info.NCPU) {
			unenforced = append(unenforced, fmt.Sprintf("limits.cpus is %g, but the Docker engine has only %d", limits.CPUs, e.info.NCPU))
		}
		r.NanoCPUs = int64(min(limits.CPUs, float64(e.info.NCPU)) * 1e9)
	}
	if enforced("memory", limits.Memory > 0, e.info.MemoryLimit) {
		r.Memory, r.MemorySwap = limits.Memory, limits.Memory // and so no swap
	}
	if enforced("pids", limits.PIDs > 0, e.info.PidsLimit) {
		r.PidsLimit = &limits.PIDs
	}
	return r, unenforced
}

// Diagnose says whether an engine answers, and what it cannot do. Having none is
// a failure only if it is needed.
func Diagnose(ctx context.Context, needed bool) []sandbox.Finding {
	e, err := Connect(ctx)
	switch {
	case err != nil && needed:
		return []sandbox.Finding{{Name: Kind, Detail: err.Error()}}
	case err != nil:
		return []sandbox.Finding{{Name: Kind, OK: true, Detail: "needed only by tasks with an image; " + err.Error()}}
	}
	limits := sandbox.Finding{Name: "docker limits", OK: true, Detail: "cpus, memory and pids are enforced"}
	if unenforced := e.Unenforced(Limits{CPUs: 1, Memory: 1, PIDs: 1}); len(unenforced) > 0 {
		limits.Detail = strings.Join(unenforced, "; ")
		limits.Fix = "use an engine that runs as root, or a rootless one on cgroup v2 with systemd"
	}
	about := fmt.Sprintf("engine %s at %s: %s, %d CPUs, %.1f GiB", e.info.ServerVersion, e.api.DaemonHost(), e.info.Architecture, e.info.NCPU, float64(e.info.MemTotal)/(1<<30))
	return []sandbox.Finding{{Name: Kind, OK: true, Detail: about}, limits}
}
