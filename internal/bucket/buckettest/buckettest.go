// Package buckettest gives tests a real S3 server: SeaweedFS, on loopback, one for each test binary.
package buckettest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket"
)

var server = sync.OnceValues(start)

// New gives the URL of an empty prefix, and the variables with which a child process reaches it.
func New(t testing.TB) (url string, env []string) {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs SeaweedFS's `weed` on the PATH")
	}
	env, err := server()
	require.NoError(t, err)
	return "s3://" + bucketName + "/" + strings.ToLower(rand.Text()[:12]), slices.Clone(env)
}

// URL is New for a test that opens the bucket itself. It sets the variables in
// this process for good, so that tests may run in parallel.
func URL(t testing.TB) string {
	t.Helper()
	url, env := New(t)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		require.NoError(t, os.Setenv(name, value))
	}
	return url
}

// Open opens an empty prefix.
func Open(t testing.TB) *bucket.Bucket {
	t.Helper()
	opened, err := bucket.Open(URL(t))
	require.NoError(t, err)
	return opened
}
