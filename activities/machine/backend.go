package machine

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Backend picks the sandbox for an experiment. Only a scripted model, whose
// commands the user wrote, may fall back to no sandbox; the warning says so.
func Backend(experiment experiments.Experiment) (backend sandbox.Backend, warning string, err error) {
	if experiment.Sandbox.Kind == "none" {
		return sandbox.None(), "sandbox kind is none: commands run on this machine as you, and can read the checks", nil
	}
	backend, err = sandbox.Native()
	switch {
	case err == nil:
		return backend, "", nil
	case experiment.Sandbox.Kind == "auto" && onlyScripted(experiment.Arms):
		return sandbox.None(), "the scripted model's commands run with no sandbox, because " + err.Error(), nil
	default:
		return nil, "", fmt.Errorf("%w\n`nightlab doctor` says more; `sandbox: {kind: none}` runs without one", err)
	}
}

func onlyScripted(arms []experiments.Arm) bool {
	scripted := func(arm experiments.Arm) bool { return arm.Model.API == experiments.Scripted }
	served := func(arm experiments.Arm) bool { return arm.Model.API != "" && !scripted(arm) }
	return slices.ContainsFunc(arms, scripted) && !slices.ContainsFunc(arms, served)
}
