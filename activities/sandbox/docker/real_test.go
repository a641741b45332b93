//go:build real

package docker

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/conformance"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const (
	gnuVariable     = "NIGHTLAB_TEST_IMAGE"
	busyboxVariable = "NIGHTLAB_TEST_BUSYBOX_IMAGE"
)

func connect(t testing.TB) *Engine {
	t.Helper()
	require.NotEmpty(t, os.Getenv(gnuVariable), "run these tests through scripts/with-docker")
	engine, err := Connect(t.Context())
	require.NoError(t, err)
	return engine
}

func imageIn(t testing.TB, engine *Engine, variable string) string {
	t.Helper()
	image, err := engine.Pull(t.Context(), os.Getenv(variable))
	require.NoError(t, err)
	return image
}

// eachToolbox covers both families of find, stat and tar, and a user who is not root.
func eachToolbox(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	engine := connect(t)
	t.Run("gnu", func(t *testing.T) { test(t, engine.Backend(Container{Image: imageIn(t, engine, gnuVariable)})) })
	t.Run("busybox", func(t *testing.T) {
		test(t, engine.Backend(Container{Image: imageIn(t, engine, busyboxVariable), User: "1000:1000", Workdir: "/srv/my app"}))
	})
}

func save(box sandbox.Sandbox) (string, error) { return box.(*Sandbox).Save(context.Background()) }

func saved(t *testing.T, box conformance.Box) string {
	t.Helper()
	image, err := save(box.Sandbox)
	require.NoError(t, err)
	return image
}

func idOf(box conformance.Box) string { return box.Sandbox.(*Sandbox).control.id }

func (e *Engine) has(id string) bool {
	_, err := e.api.ContainerInspect(context.Background(), id, client.ContainerInspectOptions{})
	return !errdefs.IsNotFound(err)
}

// build builds a Dockerfile on the test image, in a folder with the other files.
func build(t *testing.T, engine *Engine, steps string, others map[string]string) (string, error) {
	dir := conformance.Folder(t, "Dockerfile", "FROM "+imageIn(t, engine, gnuVariable)+"\n"+steps)
	for name, content := range others {
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte(content), 0o644))
	}
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	folder, err := store.Import(t.Context(), filetree.Source{Dir: dir, All: true})
	require.NoError(t, err)
	return engine.Build(t.Context(), store, folder, "Dockerfile")
}

func TestConforms(t *testing.T) {
	eachToolbox(t, func(t *testing.T, backend sandbox.Backend) {
		conformance.Suite{
			Backend: backend,
			Break:   func(box sandbox.Sandbox) error { return box.(*Sandbox).engine.remove(box.(*Sandbox).control.id) },
			Sync:    func(box sandbox.Sandbox) error { _, err := save(box); return err },
		}.Run(t)
	})
}

func TestAnImageKeepsItsOwnSettingsAndFiles(t *testing.T) {
	engine, builds := connect(t), 0
	engine.OnWait = func(string) { builds++ }
	steps := "ENV COLOUR=" + rand.Text()[:4] + "\nENV SHADE=teal\nWORKDIR /app\nCOPY . .\nUSER 1000\nENTRYPOINT [\"false\"]\nCMD [\"unused\"]"
	others := map[string]string{"kept": "", "left": "", ".dockerignore": "left\r\nDockerfile\r\n.*"}
	image, err := build(t, engine, steps, others)
	require.NoError(t, err)
	again, err := build(t, engine, steps, others)
	require.NoError(t, err)
	require.Equal(t, image, again)
	require.Equal(t, 1, builds)

	spec := conformance.NewSpec(t)
	require.Equal(t, image, saved(t, conformance.Start(t, engine.Backend(Container{Image: image, KeepImageFiles: true}), spec)))
	box := conformance.Start(t, engine.Backend(Container{Image: image, User: "0"}), spec)
	box.Sh("touch /etc/new")
	image = saved(t, box)

	box = conformance.Start(t, engine.Backend(Container{Image: image}), spec)
	require.Equal(t, "1000 /app teal kept", box.Sh(`echo $UID $PWD $SHADE *; test -e /etc/new && touch kept another ~/note`))
}

func TestUnfitImagesAreExplained(t *testing.T) {
	engine := connect(t)
	_, err := build(t, engine, "RUN echo the reason; exit 3", nil)
	require.ErrorIs(t, err, ErrUnusableImage)
	require.ErrorContains(t, err, "\nthe reason")

	noTar, err := build(t, engine, "RUN rm /bin/tar", nil)
	require.NoError(t, err)
	for want, unfit := range map[string]Container{
		"it has no bash":             {Image: imageIn(t, engine, relayVariable)},
		"it has no tar":              {Image: noTar},
		`cannot run as user "ghost"`: {Image: imageIn(t, engine, gnuVariable), User: "ghost"},
	} {
		_, err := engine.Backend(unfit).Start(t.Context(), conformance.NewSpec(t))
		require.ErrorIs(t, err, ErrUnusableImage)
		require.ErrorContains(t, err, want)
	}
	_, err = engine.Backend(Container{Image: fmt.Sprintf("sha256:%064d", 1)}).Start(t.Context(), conformance.NewSpec(t))
	require.ErrorIs(t, err, ErrImageMissing)
}

func TestOnlyChangesOutsideTheVolumesMakeAnImage(t *testing.T) {
	engine, spec := connect(t), conformance.NewSpec(t)
	base := imageIn(t, engine, gnuVariable)
	spec.Checks, spec.Programs = t.TempDir(), map[string]string{"helper": t.TempDir()}
	box := conformance.Start(t, engine.Backend(Container{Image: base}), spec)
	box.Sh("touch here /tmp/there")
	require.Equal(t, base, saved(t, box))

	box.Sh("echo one >~/note; rm /etc/group")
	first := saved(t, box)
	require.NotEqual(t, base, first)
	require.Equal(t, first, saved(t, box))
	box.Sh("echo two >~/note")
	second := saved(t, box)
	require.NoError(t, box.Close())

	next := conformance.Start(t, engine.Backend(Container{Image: second}), conformance.NewSpec(t))
	require.Equal(t, "two", next.Sh("cat ~/note; ls -A . /tmp /checks | grep here; test ! -e /etc/group"))

	require.NoError(t, engine.Hold(t.Context(), "nightlab-test-held", "draft", first))
	require.NoError(t, engine.Hold(t.Context(), "nightlab-test-held", "work", second))
	engine.Release(t.Context(), "nightlab-test-held", func(holder, _ string) bool { return holder == "draft" })
	_, err := engine.Find(t.Context(), first)
	require.ErrorIs(t, err, ErrImageMissing)
	_, err = engine.Find(t.Context(), second)
	require.NoError(t, err)
}

// Whatever commands do to files, a second container made from the disk has the same.
func TestTheMirrorIsExact(t *testing.T) {
	const describe = `find . -mindepth 1 \( -type l -exec readlink {} \; -o -exec stat -c '%n %a %Y' {} \; \) | sort`
	eachToolbox(t, func(t *testing.T, backend sandbox.Backend) {
		spec, outside := conformance.NewSpec(t), t.TempDir()
		t.Cleanup(func() { require.NoError(t, filetree.RemoveAll(spec.Workspace.Dir)) })
		box := conformance.Start(t, backend, spec)
		for _, step := range []string{
			`mkdir -p a/b 'cache/[x]' locked; echo 1 >a/b/f; echo 1 >$'new\nline'; echo 2 >'back\name'; echo 3 >-dash; echo 4 >$'\xff|'`,
			`ln a/b/f hard; ln -s "$1" out; echo 1 >locked/f; chmod 555 locked; echo 1 >'cache/[x]/f'; mkfifo /tmp/pipe`,
			`touch -r a/b/f /tmp/then; echo 2 >a/b/f; touch -r /tmp/then a/b/f; echo 2 >locked/f`,
			`rm out; mkdir out; echo 1 >out/f; mv a c; ln -s "$1" a; echo 2 >'cache/[x]/f'`,
			`mkdir many; for n in {1..3000}; do echo $n >many/a-name-long-enough-to-need-a-second-archive-$n; done`,
			`rm -r many`,
		} {
			box.Sh(step, outside)
			require.NoError(t, box.Sandbox.(*Sandbox).Fetch(t.Context(), func(name string, _ bool) bool { return name == "cache" }))
		}
		require.NoDirExists(t, spec.Workspace.Dir+"/cache/[x]")
		saved(t, box)
		const contents = `; cat c/b/f hard locked/f cache/*/f out/f ./-dash back* new*`
		want := box.Sh(describe + contents)
		require.Equal(t, want, conformance.Start(t, backend, spec).Sh(describe+contents))
		escaped, err := os.ReadDir(outside)
		require.NoError(t, err)
		require.Empty(t, escaped)
	})
}

func TestAFileTooLargeIsRefusedUnread(t *testing.T) {
	engine := connect(t)
	box := conformance.Start(t, engine.Backend(Container{Image: imageIn(t, engine, gnuVariable)}), conformance.NewSpec(t))
	box.Sh("truncate -s 5G sparse")
	_, err := save(box.Sandbox)
	require.ErrorIs(t, err, filetree.ErrLimit)
}

func TestCommandsCannotEndTheSandboxOrReachANetwork(t *testing.T) {
	eachToolbox(t, func(t *testing.T, backend sandbox.Backend) {
		box := conformance.Start(t, backend, conformance.NewSpec(t))
		for _, script := range []string{"kill -9 -1", "kill 1; kill -9 1", "sleep 0.1; killall cat", "echo noise >/proc/1/fd/1"} {
			require.False(t, box.Result(sandbox.Command{Script: script, Timeout: time.Minute}).TimedOut, script)
		}
		require.Equal(t, "alive", box.Sh("! grep -v '^Iface' /proc/net/route && echo alive"))
	})
}

func TestSharedFoldersLackWhatIsHiddenAndFollowEdits(t *testing.T) {
	spec := conformance.NewSpec(t)
	dir := conformance.Folder(t, "secret", "")
	spec.ReadOnly, spec.Hidden = []string{dir}, []string{dir + "/secret"}
	for _, text := range []string{"first", "second"} {
		require.NoError(t, os.WriteFile(dir+"/shown", []byte(text), 0o600))
		engine := connect(t)
		box := conformance.Start(t, engine.Backend(Container{Image: imageIn(t, engine, gnuVariable), User: "1000"}), spec)
		require.Equal(t, "shown\n"+text, box.Sh(`ls "$1"; cat "$1/shown"`, dir))
		saved(t, box)
		require.NoDirExists(t, spec.Tmp+strings.TrimPrefix(dir, tmpDir), "one inside /tmp is no part of a snapshot")
		require.NoError(t, box.Close())
	}
}

func TestAStartTriedAgainReplacesTheFirst(t *testing.T) {
	engine, spec := connect(t), conformance.NewSpec(t)
	backend := engine.Backend(Container{Image: imageIn(t, engine, gnuVariable)})
	first, second := conformance.Start(t, backend, spec), conformance.Start(t, backend, spec)
	require.False(t, engine.has(idOf(first)))
	second.Sh("true")
}

// The test runs itself again to play the harness, which it kills during a pause.
func TestHarnessDeathLeavesNoContainer(t *testing.T) {
	engine := connect(t)
	image := imageIn(t, engine, gnuVariable)
	if os.Getenv("DOCKER_TEST_HARNESS") != "" {
		box := conformance.Start(t, engine.Backend(Container{Image: image}), conformance.NewSpec(t))
		box.Sh("trap '' TERM HUP; sleep 999 &")
		open, err := box.Listen(t.Context(), 0)
		require.NoError(t, err)
		unstarted, err := engine.create(t.Context(), "", container.Config{Image: image, Entrypoint: []string{"true"}}, container.HostConfig{})
		require.NoError(t, err)
		require.NoError(t, box.WhilePaused(func() error {
			fmt.Println(idOf(box), open.(*listener).relay.id, unstarted)
			time.Sleep(time.Hour)
			return nil
		}))
	}
	harness := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	harness.Env = append(os.Environ(), "DOCKER_TEST_HARNESS=1", "TMPDIR="+t.TempDir())
	output, err := harness.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, harness.Start())
	var box, relay, unstarted string
	_, err = fmt.Fscan(bufio.NewReader(output), &box, &relay, &unstarted)
	require.NoError(t, err)
	require.True(t, connect(t).has(unstarted), "a live process keeps its containers")

	require.NoError(t, harness.Process.Kill())
	require.Error(t, harness.Wait())
	require.Eventually(t, func() bool { return !engine.has(box) && !engine.has(relay) }, time.Minute, pollInterval)
	require.False(t, connect(t).has(unstarted))
}

func BenchmarkSandbox(b *testing.B) {
	engine := connect(b)
	backend := engine.Backend(Container{Image: imageIn(b, engine, gnuVariable)})
	b.Run("start and close", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, conformance.Start(b, backend, conformance.NewSpec(b)).Close())
		}
	})
	for name, script := range map[string]string{"command": "true", "command that leaves a process": "sleep 999 &"} {
		b.Run(name, func(b *testing.B) {
			box := conformance.Start(b, backend, conformance.NewSpec(b))
			for b.Loop() {
				box.Sh(script)
			}
		})
	}
	b.Run("edit and fetch among 2000 files", func(b *testing.B) {
		box := conformance.Start(b, backend, conformance.NewSpec(b))
		edit := func(script string) {
			box.Sh(script)
			require.NoError(b, box.Sandbox.(*Sandbox).Fetch(b.Context(), func(string, bool) bool { return false }))
		}
		edit("touch {1..2000}")
		for b.Loop() {
			edit("echo >>1")
		}
	})
}
