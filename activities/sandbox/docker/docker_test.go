package docker

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/stretchr/testify/require"
)

// standIn answers as an engine with no containers, passes on the rest, and gives its address.
func standIn(t *testing.T, rest http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/_ping"):
		case strings.HasSuffix(path, "/info"):
			_, _ = io.WriteString(w, `{"OSType": "linux"}`)
		case strings.HasSuffix(path, "/containers/json"):
			_, _ = io.WriteString(w, `[]`)
		default:
			rest(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return "tcp://" + server.Listener.Addr().String()
}

func connectTo(t *testing.T, rest http.HandlerFunc) *Engine {
	t.Setenv("DOCKER_HOST", standIn(t, rest))
	engine, err := Connect(t.Context())
	require.NoError(t, err)
	return engine
}

func TestTheEngineIsFoundAsTheDockerCommandFindsIt(t *testing.T) {
	dir, hosts := t.TempDir(), map[string]string{}
	for _, name := range []string{"desktop-linux", "colima", "variable"} {
		hosts[name] = standIn(t, http.NotFound)
		meta := filepath.Join(dir, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
		require.NoError(t, os.MkdirAll(meta, 0o700))
		require.NoError(t, os.WriteFile(meta+"/meta.json", fmt.Appendf(nil, `{"Endpoints": {"docker": {"Host": %q}}}`, hosts[name]), 0o600))
	}
	require.NoError(t, os.WriteFile(dir+"/config.json", []byte("\uFEFF{\"currentContext\": \"desktop-linux\"}\r\n"), 0o600))
	t.Setenv("DOCKER_CONFIG", dir)
	find := func(context, host string) (*Engine, error) {
		t.Setenv("DOCKER_CONTEXT", context)
		t.Setenv("DOCKER_HOST", host)
		return Connect(t.Context())
	}
	for want, set := range map[string][2]string{"desktop-linux": {}, "colima": {"colima", ""}, "variable": {"colima", hosts["variable"]}} {
		engine, err := find(set[0], set[1])
		require.NoError(t, err)
		require.Equal(t, hosts[want], engine.api.DaemonHost())
	}
	_, err := find("gone", "")
	require.ErrorContains(t, err, "docker context use")
	_, err = find("", "unix://"+dir+"/none")
	require.ErrorContains(t, err, "no Docker engine answers at unix://"+dir)
	require.True(t, Diagnose(t.Context(), false)[0].OK)
	require.False(t, Diagnose(t.Context(), true)[0].OK)
}

func TestAnImageIsPulledOnceAndARefusalIsExplained(t *testing.T) {
	var pulls atomic.Int32
	engine := connectTo(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Query().Get("fromImage"), "private"):
			_, _ = io.WriteString(w, `{"status": "Pulling"} {"errorDetail": {"message": "access denied"}}`)
		case strings.HasSuffix(r.URL.Path, "/images/create"):
			pulls.Add(1)
		case strings.Contains(r.URL.Path, "ruby") && pulls.Load() > 0:
			_, _ = io.WriteString(w, `{"Id": "sha256:1", "Config": {}}`)
		default:
			http.NotFound(w, r)
		}
	})
	for range 2 {
		id, err := engine.Pull(t.Context(), "ruby:3.4")
		require.NoError(t, err)
		require.Equal(t, "sha256:1", id)
	}
	require.EqualValues(t, 1, pulls.Load())
	_, err := engine.Pull(t.Context(), "private")
	require.ErrorIs(t, err, ErrUnusableImage)
	require.ErrorContains(t, err, "access denied\ncheck its name; if it needs a login, run `docker pull private` first")
}

func TestLaunchesArePaced(t *testing.T) {
	var now atomic.Int32
	var flooded atomic.Bool
	engine := connectTo(t, func(w http.ResponseWriter, _ *http.Request) {
		flooded.CompareAndSwap(false, now.Add(1) > launchesAtOnce)
		time.Sleep(5 * time.Millisecond)
		now.Add(-1)
		w.WriteHeader(http.StatusInternalServerError)
	})
	var group sync.WaitGroup
	for range 8 * launchesAtOnce {
		group.Go(func() {
			_, _ = engine.launch(t.Context(), "name", container.Config{Image: "any"}, container.HostConfig{})
		})
	}
	group.Wait()
	require.False(t, flooded.Load())
}

func TestLimitsGoToAnEngineThatCanEnforceThem(t *testing.T) {
	limits := Limits{CPUs: 4, Memory: 1 << 30, PIDs: 100}
	engine := &Engine{info: system.Info{CgroupDriver: "systemd", NCPU: 2, CPUCfsQuota: true, MemoryLimit: true, PidsLimit: true}}
	resources, unenforced := engine.resources(limits)
	require.Equal(t, container.Resources{NanoCPUs: 2e9, Memory: 1 << 30, MemorySwap: 1 << 30, PidsLimit: new(int64(100))}, resources)
	require.Equal(t, []string{"limits.cpus is 4, but the Docker engine has only 2"}, unenforced)

	engine.info.CgroupDriver = "none"
	resources, unenforced = engine.resources(limits)
	require.Zero(t, resources)
	require.Len(t, unenforced, 3)
	require.Empty(t, engine.Unenforced(Limits{}))
}

func TestOutputEndsAtTheMarkHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := strings.Repeat("MAR", random.IntN(4)) + strings.Repeat("x", random.IntN(70_000))
		var stream io.Reader = strings.NewReader(want + []string{"", "MARKlater"}[random.IntN(2)])
		if len(want) < 5000 {
			stream = iotest.OneByteReader(stream)
		}
		var got []byte
		require.NoError(t, copyUntil(func(part []byte) { got = append(got, part...) }, stream, []byte("MARK")))
		require.Equal(t, want, string(got))
	}
}

// An agent that is root can replace stat and tar, so neither is believed.
func TestNothingFromAContainerLeavesTheMirror(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "mirror")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(outside+"/secret", []byte("secret"), 0o600))

	var listing, archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for _, header := range []tar.Header{
		{Name: "./link", Typeflag: tar.TypeSymlink, Linkname: outside},
		{Name: "./link/through", Typeflag: tar.TypeReg},
		{Name: "./link", Typeflag: tar.TypeReg},
		{Name: "./../above", Typeflag: tar.TypeReg},
		{Name: outside + "/absolute", Typeflag: tar.TypeReg},
		{Name: "./hard", Typeflag: tar.TypeLink, Linkname: "../secret"},
		{Name: "./device", Typeflag: tar.TypeChar},
		{Name: "./plain", Typeflag: tar.TypeReg},
	} {
		mode := map[bool]string{true: "a1ff", false: "8ded"}[header.Typeflag == tar.TypeSymlink]
		fmt.Fprintf(&listing, "%s|0|never|stamp|%sEND\n", mode, header.Name)
		require.NoError(t, files.WriteHeader(&header))
	}
	require.NoError(t, files.Close())

	now, err := readListing(&listing, "END")
	require.NoError(t, err)
	u, err := openUpdate(dir, nil)
	require.NoError(t, err)
	require.NoError(t, u.prepare("", emptyFolder(), now))
	require.NoError(t, u.receive(&archive))
	require.ErrorContains(t, u.finish(), "left out")

	var found []string
	require.NoError(t, filepath.WalkDir(outside, func(path string, _ os.DirEntry, err error) error {
		found = append(found, strings.TrimPrefix(path, outside))
		return err
	}))
	require.Equal(t, []string{"", "/mirror", "/mirror/link", "/mirror/plain", "/secret"}, found)
	info, err := os.Stat(dir + "/plain")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o755), info.Mode(), "no set-user-id bit")
}
