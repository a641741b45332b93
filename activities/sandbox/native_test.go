package sandbox

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNativeIdentity(t *testing.T) {
	box := start(t, nativeBackend(t), newSpec(t))
	require.Equal(t, "/workspace /home/sandbox /tmp sandbox sandbox 1000 unset",
		sh(t, box, `echo $PWD ~ $TMPDIR $HOSTNAME $(id -un) $UID ${CHECKS-unset}`))
	require.Equal(t, "0000000000000000", sh(t, box, `grep ^Cap /proc/self/status | cut -f2 | uniq`))
	require.Equal(t, "NoNewPrivs:\t1", sh(t, box, `grep NoNewPrivs /proc/self/status`))
	require.Equal(t, "0", sh(t, box, `cat /proc/sys/user/max_user_namespaces`))
	require.Equal(t, "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero", sh(t, box, "cd /dev; echo *"))
	sh(t, box, "exec 5<>/dev/ptmx; test -c /dev/pts/0")
}

func TestNativeShowsNothingOfTheHarness(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "planted-key")
	secret := plant(t, t.TempDir(), map[string]string{"key": "planted-key"}) + "/key"
	inherited, err := syscall.Open(secret, syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer func() { require.NoError(t, syscall.Close(inherited)) }()

	box := start(t, nativeBackend(t), newSpec(t))
	seen := sh(t, box, `cat /proc/[0-9]*/{environ,cmdline} 2>&1; true`)
	require.NotContains(t, seen, "planted-key")
	require.NotContains(t, seen, "-test.")
	require.Equal(t, "0\n1\n2", sh(t, box, `ls /proc/$$/fd; true`))
	sh(t, box, `! test -e "$1" && ! test -e /proc/1/root/usr`, secret)
}

func TestNativeWritesOnlyItsOwnFolders(t *testing.T) {
	spec := newSpec(t)
	spec.Checks, spec.ReadOnly = t.TempDir(), []string{plant(t, t.TempDir(), map[string]string{"data": "shown"})}
	box := start(t, nativeBackend(t), spec)
	require.Equal(t, "shown", sh(t, box, `cat "$1/data"`, spec.ReadOnly[0]))
	for _, dir := range []string{"/", "/dev", "/run", "/checks", spec.ReadOnly[0]} {
		require.Contains(t, run(t, box, Command{Script: `touch "$1/new"`, Args: []string{dir}}).Output, "Read-only file system")
	}
	require.Equal(t, "/dev/pts\n/dev/shm\n/home/sandbox\n/tmp\n/workspace", sh(t, box, `cut -d' ' -f5,6 /proc/self/mountinfo | grep ' rw' | cut -d' ' -f1 | sort`))
}

func TestNativeHides(t *testing.T) {
	shown := plant(t, t.TempDir(), map[string]string{
		"open": "open", "lab/record": "secret", "lab/docs/page": "secret", "solution.patch": "secret",
		"credentials.toml": "secret", "task/checks/test": "check", "task/task.yaml": "secret",
	})
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(shown, link))
	spec := newSpec(t)
	spec.ReadOnly = []string{link, shown + "/lab/docs"}
	spec.Hidden = []string{shown + "/lab", link + "/solution.patch", shown + "/task", shown + "/missing"}
	spec.Checks = shown + "/task/checks"
	box := start(t, nativeBackend(t), spec)
	require.Equal(t, "openopencheck", sh(t, box, `find "$1" "$2" /checks -type f -exec cat {} +`, shown, link))
}

func TestNativeCoversPrivateSettings(t *testing.T) {
	nativeBackend(t)
	etc := plant(t, t.TempDir(), map[string]string{"open": "open", "shadow": "secret", "private/key": "secret"})
	require.NoError(t, os.Chmod(etc+"/shadow", 0o640))
	require.NoError(t, os.Chmod(etc+"/private", 0o710))
	require.NoError(t, os.Chmod(etc, 0o755))
	spec := newSpec(t)
	spec.ReadOnly = []string{etc}
	box := start(t, newNative(findToolchain(os.Getenv), etc), spec)
	require.Equal(t, "open", sh(t, box, `find "$1" -type f -exec cat {} +`, etc))
}

func TestNativeRefusesBadFolders(t *testing.T) {
	backend := nativeBackend(t)
	for dir, want := range map[string]string{"/": "sandbox.read_only", "/tmp": "sandbox.read_only", "/no/such/folder": "no such file"} {
		spec := newSpec(t)
		spec.ReadOnly = []string{dir}
		_, err := backend.Start(t.Context(), spec)
		require.ErrorContains(t, err, want)
	}
}

func TestNativeNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, listener.Close()) }()
	connect := Command{Script: ": </dev/tcp/127.0.0.1/$1", Args: []string{strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}}

	spec := newSpec(t)
	closed := start(t, nativeBackend(t), spec)
	// Refused rather than unreachable: the sandbox's own loopback is up.
	require.Contains(t, run(t, closed, connect).Output, "Connection refused")
	require.Empty(t, sh(t, closed, "sed 1d /proc/net/route"))
	require.Equal(t, "nameserver 127.0.0.1", sh(t, closed, "cat /etc/resolv.conf 2>/dev/null || echo nameserver 127.0.0.1"))

	spec.Network = true
	t.Setenv("SSL_CERT_FILE", plant(t, t.TempDir(), map[string]string{"ca.pem": "certificate"})+"/ca.pem")
	open := start(t, nativeBackend(t), spec)
	require.Equal(t, Result{}, run(t, open, connect))
	require.Equal(t, "certificate", sh(t, open, `cat "$SSL_CERT_FILE"`))
	require.Equal(t, readOrEmpty("/etc/resolv.conf"), run(t, open, Command{Script: "cat /etc/resolv.conf 2>/dev/null"}).Output)
}

func TestNativeCoversSockets(t *testing.T) {
	spec := newSpec(t)
	spec.ReadOnly = []string{t.TempDir()}
	listener, err := net.Listen("unix", spec.ReadOnly[0]+"/s")
	require.NoError(t, err)
	defer func() { require.NoError(t, listener.Close()) }()
	sh(t, start(t, nativeBackend(t), spec), `test -f "$1/s"`, spec.ReadOnly[0])
}

func TestNativeSurvivesACommandThatKillsEverything(t *testing.T) {
	box := start(t, nativeBackend(t), newSpec(t))
	require.Equal(t, "1", sh(t, box, "echo $PPID"), "the signals below must stay in a PID namespace")
	sh(t, box, "sleep 999 & kill -9 -1; for s in {1..64}; do kill -$s 1; done")
	require.Equal(t, "alive", sh(t, box, "echo alive"))
}

func newOverlay(t *testing.T, files map[string]string) Folder {
	lower := filepath.Join(t.TempDir(), `odd,name:with\signs`)
	return Folder{Dir: t.TempDir(), Work: t.TempDir(), Lower: plant(t, lower, files)}
}

func TestNativeOverlays(t *testing.T) {
	backend := nativeBackend(t)
	if !backend.Overlays() && os.Getenv("CI") != "true" {
		t.Skip("no overlays on this machine")
	}
	spec := newSpec(t)
	spec.Home = newOverlay(t, map[string]string{"gem": "gem"})
	modules := newOverlay(t, map[string]string{"kept": "base", "gone/file": ""})
	spec.Workspace = modules

	box := start(t, backend, spec)
	sh(t, box, "echo -n +edit >>kept && rm -r gone && touch ~/new")
	require.NoError(t, box.Close())
	require.Equal(t, "base", readOrEmpty(modules.Lower+"/kept"))
	require.NoDirExists(t, modules.Work+"/work")

	// What a crash leaves behind.
	plant(t, modules.Work, map[string]string{"work/incompat/volatile/dirty": ""})
	require.NoError(t, os.Chmod(modules.Work+"/work", 0))
	box = start(t, backend, spec)
	require.Equal(t, "kept base+edit gem", sh(t, box, "echo * $(cat kept) $(cat ~/gem)"))
}

func TestAsOrdinaryUser(t *testing.T) {
	nativeBackend(t)
	if os.Geteuid() != 0 {
		return // the other tests have just run as one
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "nightlab-test-")
	require.NoError(t, err)
	defer func() { require.NoError(t, os.RemoveAll(dir)) }()
	require.NoError(t, os.Chown(dir, nobody, nobody))
	plant(t, dir, map[string]string{"test": readOrEmpty("/proc/self/exe")})

	tests := exec.CommandContext(t.Context(), dir+"/test", "-test.v", "-test.run=Native|Toolchain|Folders|Timeout|Paused|Death")
	tests.Dir, tests.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "CI=" + os.Getenv("CI")}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := tests.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
}
