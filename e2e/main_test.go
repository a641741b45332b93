// Package e2e tests the nightlab binary as its users run it. The tests need
// Linux, for the native sandbox and for /proc.
package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// binaryVariable names a binary to test in place of a fresh build.
const binaryVariable = "NIGHTLAB_TEST_BINARY"

var binary = os.Getenv(binaryVariable)

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if binary != "" {
		m.Run()
		return nil
	}
	dir, err := os.MkdirTemp("", "nightlab-e2e-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary = filepath.Join(dir, "nightlab")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", binary, "../cmd/nightlab")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as in the Makefile
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building nightlab: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// watchSources lists the product's folders, which makes `go test` drop its
// cached result when a file in them changes. It sees nothing that TestMain opens.
var watchSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && (strings.HasPrefix(entry.Name(), ".") || path == "../bin") {
			return fs.SkipDir
		}
		return err
	})
})

func needBinary(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	require.NoError(t, watchSources())
	_, err := sandbox.Native()
	need(t, err)
}

// need skips a test that lacks something it needs, except in CI.
func need(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") != "true" {
		t.Skip(missing)
	}
	require.NoError(t, missing)
}

// patience only ends a test that hangs; nothing waits for it to pass.
const patience = 3 * time.Minute

// eventually returns once holds does. Unlike testify's, it lets holds fail the test.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
