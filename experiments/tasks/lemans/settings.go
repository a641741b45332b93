package lemans

import (
	"cmp"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// settings are a bench file's, once inherited.
type settings struct {
	environment environment
	setup       setup
	agent       agent
	verifier    verifier
}

type environment struct {
	image        image
	profiles     map[string]image
	workdir      string
	limits       tasks.Limits
	buildTimeout time.Duration
	hosts        hostlist.List
}

// image is a published image or a Dockerfile. The Dockerfile wins.
type image struct{ name, dockerfile value }

type verifier struct {
	timeout            time.Duration
	setup              setup
	preverify, command string
	restore            []string
	logs               string
	shared             string // the folder of files that every verification gets
	hosts              hostlist.List
}

var public = hostlist.List{hostlist.All}

func (r *reader) settings(bench value) settings {
	r.mapping(bench, "version", "inherit_from", "tasks", "setup", "environment", "agent", "verifier")
	r.text(bench.get("tasks"))
	read := settings{
		environment: r.environment(bench.get("environment")),
		setup:       r.setup(bench.get("setup")),
		agent:       r.agent(withAgent(bench).get("agent")),
	}
	read.setup.commands = append(r.texts(bench.get("environment", "setup")), read.setup.commands...)
	read.verifier = r.verifier(bench.get("verifier"), read.environment.workdir)
	return read
}

func (r *reader) environment(v value) environment {
	r.mapping(v, "backend", "image", "dockerfile", "profiles", "workdir", "resources", "build_timeout", "network", "sandbox_ttl", "setup")
	switch backend := v.get("backend"); r.text(backend) {
	case "", "docker":
	case "daytona":
		r.warn(backend, "nightlab does not use Daytona; the task runs in nightlab's own sandbox")
	default:
		r.fail(backend, "the backend %.60q is not supported; write docker, or remove the key", backend.text)
	}
	if ttl := v.get("sandbox_ttl"); r.duration(ttl, 0) > 0 {
		r.warn(ttl, "sandbox_ttl has no effect: a sandbox lasts as long as its work")
	}
	workdir := path.Clean(cmp.Or(r.text(v.get("workdir")), "/app"))
	if err := tasks.CheckWorkdir(workdir); err != nil {
		r.fail(v.get("workdir"), "%w", err)
	}
	return environment{
		image: r.image(v), profiles: r.profiles(v.get("profiles")), workdir: workdir, limits: r.limits(v.get("resources")),
		buildTimeout: r.duration(v.get("build_timeout"), 10*time.Minute), hosts: r.network(v.get("network"), public),
	}
}

func (r *reader) image(v value) image {
	r.text(v.get("image"))
	r.text(v.get("dockerfile"))
	return image{name: v.get("image"), dockerfile: v.get("dockerfile")}
}

func (r *reader) profiles(v value) map[string]image {
	profiles := map[string]image{}
	for _, name := range r.mapping(v).keys() {
		profile := r.image(r.mapping(v.get(name), "image", "dockerfile"))
		if profile.name.given() == profile.dockerfile.given() {
			r.fail(v.get(name), "the profile %.60q needs an image or a dockerfile, and not both", name)
		}
		profiles[name] = profile
	}
	return profiles
}

func (r *reader) limits(v value) tasks.Limits {
	r.mapping(v, "cpus", "memory", "storage")
	if storage := v.get("storage"); r.number(storage, megabytes, 0) > 0 {
		r.warn(storage, "storage is not limited, as on the Docker backend of lemans")
	}
	return tasks.Limits{
		CPUs:   r.number(v.get("cpus"), count, 2),
		Memory: int64(math.Round(r.number(v.get("memory"), megabytes, 2048))) << 20,
	}
}

func (r *reader) network(v value, usual hostlist.List) hostlist.List {
	if !r.mapping(v, "mode", "hosts").given() {
		return usual
	}
	mode, hosts := cmp.Or(r.text(v.get("mode")), "public"), hostlist.List{}
	for _, host := range r.list(v.get("hosts")) {
		clean, err := hostlist.Clean(r.text(host))
		if err != nil {
			r.fail(host, "%w", err)
		}
		hosts = append(hosts, clean)
	}
	switch modes := []string{"public", "allowlist", "none"}; {
	case !slices.Contains(modes, mode):
		r.fail(v.get("mode"), "mode cannot be %.60q; %s", mode, yamlfile.Suggest(mode, modes))
	case mode == "allowlist" && len(hosts) == 0:
		r.fail(v.get("mode"), `an allowlist needs hosts; list them, or write "mode: none"`)
	case mode != "allowlist" && len(hosts) > 0:
		r.fail(v.get("mode"), `mode is %s, but %s lists hosts; write "hosts: ~" here, or "mode: allowlist"`, mode, v.get("hosts").file)
	case mode == "public":
		return public
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (r *reader) phaseNetwork(phase value, usual hostlist.List) hostlist.List {
	return r.network(r.mapping(phase.get("environment"), "network").get("network"), usual)
}

func (r *reader) verifier(v value, workdir string) verifier {
	r.mapping(v, "timeout", "setup", "preverify", "command", "restore", "logs_dir", "verification", "environment")
	read := verifier{
		timeout: r.duration(v.get("timeout"), 10*time.Minute), setup: r.setup(v.get("setup")),
		preverify: strings.TrimSpace(r.text(v.get("preverify"))), command: strings.TrimSpace(r.text(v.get("command"))),
		restore: r.restore(v.get("restore")), logs: path.Clean(cmp.Or(r.text(v.get("logs_dir")), "/logs/verifier")),
		shared: r.path(v.get("verification")), hosts: r.phaseNetwork(v, nil),
	}
	if read.shared != "" && !hostpath.IsDir(read.shared) {
		r.fail(v.get("verification"), "there is no folder %s; write its path relative to this file", read.shared)
	}
	within := func(dir string) bool { return strings.HasPrefix(dir+"/", read.logs+"/") }
	if tasks.CheckWorkdir(read.logs) != nil || within(workdir) || within(testsDir) {
		r.fail(v.get("logs_dir"), "logs_dir is emptied before each verification, so it cannot be %.60q; write an absolute path such as /logs/verifier", read.logs)
	}
	return read
}

func (r *reader) restore(v value) []string {
	var paths []string
	for _, item := range r.list(v) {
		clean := path.Clean(r.text(item))
		switch {
		case !filepath.IsLocal(clean) || clean == "." || slices.Contains(strings.Split(item.text, "/"), ".."):
			r.fail(item, "the restore path %.60q is not inside the workdir; write it relative to the workdir, such as test", item.text)
		case strings.Contains(clean, "*"):
			r.fail(item, "patterns in restore are not supported; name each file or folder")
		}
		paths = append(paths, clean)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
