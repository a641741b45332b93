package sandbox_test

import (
	"testing"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/conformance"
)

func TestNoneConforms(t *testing.T) {
	conformance.Suite{Backend: sandbox.None(), Break: sandbox.KillSupervisor}.Run(t)
}

func TestNativeConforms(t *testing.T) {
	conformance.Suite{Backend: sandbox.NativeOrSkip(t), Break: sandbox.KillSupervisor}.Run(t)
}
