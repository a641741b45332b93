//go:build real

package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALemansBenchRunsOnItsImage(t *testing.T) {
	image := os.Getenv("NIGHTLAB_TEST_IMAGE")
	require.NotEmpty(t, image, "run this under scripts/with-docker")
	// A rootless engine may be unable to enforce limits.
	runShellBench(t, "auto", "{image: '"+image+"', resources: {cpus: 0, memory: 0}, network: {mode: none}}",
		"DOCKER_HOST="+os.Getenv("DOCKER_HOST"), "NIGHTLAB_RELAY_IMAGE="+os.Getenv("NIGHTLAB_RELAY_IMAGE"))
}
