package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// fakeHome has stand-ins laid out as the version managers lay out their tools.
func fakeHome(t *testing.T) (string, *native) {
	nativeBackend(t)
	const sh = "#!/bin/sh\n"
	home := plant(t, t.TempDir(), map[string]string{
		".rbenv/shims/ruby":               sh + `exec "$RBENV_ROOT/versions/3.4/bin/ruby"`,
		".rbenv/versions/3.4/bin/ruby":    sh + "echo rbenv",
		".nvm/versions/node/v22/bin/node": sh + "echo nvm",
		".nvm/.npmrc":                     "secret",
		".cargo/bin/cargo":                sh + `cat "$RUSTUP_HOME/settings.toml"`,
		".cargo/bin/rustup":               sh,
		".cargo/credentials.toml":         "secret",
		".rustup/settings.toml":           "rustup\n",
		"sdk/go1/bin/go":                  sh + `cat "${0%/bin/go}/lib/name"`,
		"sdk/go1/lib/name":                "go\n",
		".local/bin/mise":                 sh + `cat "$MISE_GLOBAL_CONFIG_FILE"`,
		".local/bin/own-script":           sh + "# secret",
		".local/lib/notes":                "secret",
		".local/share/mise/shims/zig":     sh + "exec mise",
		".config/mise/config.toml":        "[env]\nKEY = 'secret'\n[tools]\nzig = '1'\n",
		".asdf/shims/elixir":              sh + "cat ~/.tool-versions",
		".tool-versions":                  "elixir 1\n",
		"project/bin/php":                 sh + "echo project",
		"project/lib/fix":                 "secret",
		"project/.git/HEAD":               "secret",
		".ssh/id":                         "secret",
	})
	path := ""
	for dir := range strings.FieldsSeq(".rbenv/shims .nvm/versions/node/v22/bin .cargo/bin sdk/go1/bin .local/bin .local/share/mise/shims .asdf/shims project/bin") {
		path += home + "/" + dir + ":"
	}
	env := map[string]string{"HOME": home, "PATH": path + ".:/usr/bin:/bin"}
	return home, newNative(findToolchain(func(name string) string { return env[name] }), "/etc")
}

func TestToolchainUnderTheHome(t *testing.T) {
	home, backend := fakeHome(t)
	// The second time, the home lies in a folder that is shown.
	for _, readOnly := range [][]string{nil, {home + "/.."}} {
		spec := newSpec(t)
		spec.ReadOnly = readOnly
		box := start(t, backend, spec)
		require.Equal(t, "rbenv\nnvm\nrustup\ngo\n[tools]\nzig = '1'\nelixir 1\nproject", sh(t, box, "ruby; node; cargo; go; zig; elixir; php"))
		require.Empty(t, sh(t, box, `grep -rl secret "$1"; true`, home))
		sh(t, box, `! touch "$RBENV_ROOT/new"`)
	}
	spec := newSpec(t)
	spec.ReadOnly = []string{home}
	_, err := backend.Start(t.Context(), spec)
	require.ErrorContains(t, err, "your whole home")
}

func TestDiagnoseToolchain(t *testing.T) {
	home, backend := fakeHome(t)
	findings := map[string]Finding{}
	for _, finding := range backend.diagnose(t.Context(), []string{"ruby", "own-script", "absent"}) {
		findings[finding.Name] = finding
	}
	for _, name := range []string{"sandbox", "bash", "git", "network", "overlay", "ruby", "node"} {
		require.True(t, findings[name].OK, "%s: %+v", name, findings[name])
	}
	require.Equal(t, Finding{Name: "absent", Detail: "not found on PATH", Fix: "install absent, or add its folder to PATH"}, findings["absent"])
	require.Equal(t, Finding{
		Name:   "own-script",
		Detail: home + "/.local/bin/own-script is hidden inside the sandbox",
		Fix:    "add " + home + "/.local/bin to sandbox.read_only in the experiment file",
	}, findings["own-script"])

	spec := newSpec(t)
	spec.ReadOnly = []string{home + "/.local/bin"}
	sh(t, start(t, backend, spec), "own-script")

	require.NoError(t, os.Remove(home+"/.rbenv/versions/3.4/bin/ruby"))
	require.Contains(t, backend.toolFinding(t.Context(), start(t, backend, spec), "ruby").Detail, "does not run inside")
}

func TestTheFixForAnNpmProgramShowsAllThatItLoads(t *testing.T) {
	for _, c := range []struct{ link, file, loads, folders string }{
		{"npm/bin/tool", "npm/lib/node_modules/tool/bin/cli", "../dist/main", "~/npm/bin and ~/npm/lib/node_modules/tool"},
		{"npm/bin/tool", "npm/lib/node_modules/@org/tool/dist/bin/cli", "../../main", "~/npm/bin and ~/npm/lib/node_modules/@org/tool"},
		{"tools/node_modules/.bin/tool", "tools/node_modules/tool/cli", "../dependency/main", "~/tools/node_modules"},
	} {
		nativeBackend(t)
		home := plant(t, t.TempDir(), map[string]string{
			c.file: "#!/bin/sh\n" + `cat "$(dirname "$(readlink -f "$0")")/` + c.loads + `"`,
			filepath.Join(filepath.Dir(c.file), c.loads): "loaded",
		})
		link := filepath.Join(home, c.link)
		require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o755))
		require.NoError(t, os.Symlink(filepath.Join(home, c.file), link))
		folders := strings.ReplaceAll(c.folders, "~", home)
		env := map[string]string{"HOME": home, "PATH": filepath.Dir(link) + ":/usr/bin:/bin"}
		backend := newNative(findToolchain(func(name string) string { return env[name] }), "/etc")
		require.Equal(t, "add "+folders+" to sandbox.read_only in the experiment file", backend.toolFinding(t.Context(), start(t, backend, newSpec(t)), "tool").Fix)

		spec := newSpec(t)
		spec.ReadOnly = strings.Split(folders, " and ")
		require.Equal(t, "loaded", sh(t, start(t, backend, spec), "tool"))
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		err                error
		file, content, fix string
	}{
		{syscall.ENOSPC, "sys/user/max_user_namespaces", "0", "user.max_user_namespaces=15000"},
		{syscall.EPERM, "sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{syscall.EACCES, "sys/kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor profile"},
		{syscall.EPERM, "self/status", "Name:\tx\nSeccomp:\t2\n", "seccomp=unconfined"},
		{errors.New("mount proc on /proc: operation not permitted"), "", "", "systempaths=unconfined"},
		{syscall.ENOSYS, "sys/kernel/apparmor_restrict_unprivileged_userns", "1", "use Linux 5.12"},
	} {
		err := explainUnavailable(c.err, func(name string) string { return map[string]string{c.file: c.content}[name] })
		require.Contains(t, err.fix, c.fix)
		require.ErrorContains(t, err, c.err.Error())
	}
}
