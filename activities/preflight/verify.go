package preflight

import (
	"context"
	"fmt"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// verifyKey covers all of an arm that its verify commands can notice.
func verifyKey(arm experiments.Arm) string {
	if len(arm.Verify) == 0 {
		return ""
	}
	given := experiments.Toolbox{Skills: arm.Toolbox.Skills, Files: arm.Toolbox.Files}
	return digest.Of(experiments.Arm{Toolbox: given, Verify: arm.Verify, CommandTimeout: arm.CommandTimeout})
}

// verify runs each arm's verify commands from where its agent will stand.
func (e *exam) verify(ctx context.Context) (all []Finding, err error) {
	for _, group := range groupArms(e.Experiment.Arms, verifyKey) {
		findings, err := e.remembered(verifyKey(group.Arm), func() (findings []Finding, err error) {
			err = e.asAgent(ctx, e.origin.Prepared, func(place *machine.Machine) error {
				if err := e.equip(ctx, place, group.Arm); err != nil {
					return err
				}
				findings, err = runVerify(ctx, place, group.Arm)
				return err
			})
			return findings, err
		})
		if err != nil {
			return all, err
		}
		for _, finding := range findings {
			finding.Arms = group.names
			all = append(all, finding)
		}
	}
	return all, nil
}

func runVerify(ctx context.Context, place *machine.Machine, arm experiments.Arm) ([]Finding, error) {
	findings := make([]Finding, len(arm.Verify))
	for n, command := range arm.Verify {
		result, err := place.Run(ctx, sandbox.Command{Script: command, Timeout: arm.CommandTimeout})
		if err != nil {
			return nil, err
		}
		finding := Finding{Status: Fail, Kind: Verify, Output: shortened(result.Output), command: n}
		switch {
		case result.TimedOut:
			finding.Message = fmt.Sprintf("verify `%s` did not end within %s", command, arm.CommandTimeout)
			finding.Fix = "the agent's commands have the same limit; raise command_timeout, or verify something quicker"
		case result.ExitCode != 0:
			finding.Message = fmt.Sprintf("verify `%s` ended with exit code %d in the agent's sandbox", command, result.ExitCode)
			finding.Fix = "provide what it needs with the task's setup or start, or with sandbox.read_only; the agent has no network and no $CHECKS"
		default:
			finding = Finding{Status: OK, Kind: Verify, Message: fmt.Sprintf("verify `%s` passes", command)}
		}
		findings[n] = finding
	}
	return findings, nil
}
