//go:build dist

// Package dist tests the two ways of installing nightlab.
package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	module   = "github.com/nightlab-dev/nightlab"
	checkout = "../.."
	platform = runtime.GOOS + "/" + runtime.GOARCH
)

// run gives a command's standard output. A nil env is the test's own.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Dir, command.Env, command.Stderr = dir, env, &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "%s %s\n%s%s", program, args, stdout, &stderr)
	return strings.TrimSpace(string(stdout))
}

// tryAsNewUser runs the starter with no environment at all, and gives what --version says.
func tryAsNewUser(t *testing.T, binary string) string {
	t.Helper()
	dir, empty := t.TempDir(), []string{}
	run(t, dir, empty, binary, "init")
	require.Contains(t, run(t, dir, empty, binary, "run", "experiment.yaml"), "scripted")
	require.Contains(t, run(t, dir, empty, binary, "status", "--json"), `"scored":30`)
	require.Contains(t, run(t, dir, empty, binary, "show", "demo/todo/control/1"), "+  list)")
	require.Contains(t, run(t, dir, empty, binary, "report", "--format", "html"), "<style>")
	version := run(t, dir, empty, binary, "--version")
	require.Contains(t, version, "lab format: 2\nplatform:   "+platform)
	return version
}

func TestArchive(t *testing.T) {
	out := t.TempDir()
	run(t, checkout, nil, "make", "dist", "PLATFORMS="+platform, "DIST="+out)
	archive, _, _ := strings.Cut(run(t, out, nil, "shasum", "-a", "256", "-c", "SHA256SUMS"), ": OK")
	run(t, out, nil, "tar", "-xzf", archive)
	dir := filepath.Join(out, strings.TrimSuffix(archive, ".tar.gz"))
	require.FileExists(t, filepath.Join(dir, "LICENSE"))
	require.FileExists(t, filepath.Join(dir, "README.md"))

	notices, err := os.ReadFile(filepath.Join(dir, "THIRD-PARTY-NOTICES"))
	require.NoError(t, err)
	for line := range strings.Lines(run(t, dir, nil, "go", "version", "-m", "nightlab")) {
		if words := strings.Fields(line); words[0] == "dep" {
			require.True(t, strings.Contains(string(notices), "= "+words[1]+"@"+words[2]+": "), "no notice for %s", words[1])
		}
	}

	said := tryAsNewUser(t, filepath.Join(dir, "nightlab"))
	require.Contains(t, said, "commit "+run(t, checkout, nil, "git", "rev-parse", "HEAD"))
	require.Equal(t, "nightlab-"+strings.Fields(said)[1]+"-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz", archive)
}

func TestGoInstall(t *testing.T) {
	// The module cache keeps a version for good, so the name must follow from the files.
	version := "v0.0.0-test.g" + run(t, checkout, nil, "git", "rev-parse", "--short=12", "HEAD^{tree}")
	home, cache := t.TempDir(), run(t, checkout, nil, "go", "env", "GOMODCACHE")
	config, origin := filepath.Join(home, "gitconfig"), filepath.Join(home, "origin")
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+config, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOBIN="+home, "GONOPROXY="+module, "GOPROXY=file://"+cache+"/cache/download", "GOSUMDB=off")
	run(t, home, env, "git", "config", "--global", "url.file://"+origin+".insteadOf", "https://"+module)

	// A repository of one commit serves even where the checkout is shallow.
	run(t, checkout, nil, "git", "archive", "--prefix=origin/", "-o", origin+".tar", "HEAD")
	run(t, home, nil, "tar", "-xf", origin+".tar")
	run(t, origin, env, "git", "init")
	run(t, origin, env, "git", "add", "--force", ".")
	run(t, origin, env, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Release")
	run(t, origin, env, "git", "tag", version)

	run(t, checkout, nil, "go", "mod", "download")
	t.Cleanup(func() { forget(t, cache, version) })
	run(t, home, env, "go", "install", "-ldflags", "-s -w", module+"/cmd/nightlab@"+version)
	require.Contains(t, tryAsNewUser(t, filepath.Join(home, "nightlab")), "nightlab "+version+"\nsource:     module h1:")
}

// forget takes the made-up version out of the module cache.
func forget(t *testing.T, cache, version string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(cache, "cache/download", module, "@v", version+".*"))
	require.NoError(t, err)
	if source := filepath.Join(cache, module+"@"+version); exec.Command("chmod", "-R", "u+w", source).Run() == nil {
		paths = append(paths, source)
	}
	for _, path := range paths {
		require.NoError(t, os.RemoveAll(path))
	}
}
