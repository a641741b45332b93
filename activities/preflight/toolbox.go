package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

func toolboxKey(arm experiments.Arm) string {
	box := arm.Toolbox
	if len(box.Skills)+len(box.Files)+len(box.Servers) == 0 {
		return ""
	}
	return digest.Of(experiments.Arm{Agent: arm.Agent, Toolbox: box, Rules: arm.Rules, CommandTimeout: arm.CommandTimeout})
}

// installToolbox gives a sandbox the arm's instructions, files and skills.
func (e *taskInspection) installToolbox(ctx context.Context, env *environment.Environment, arm experiments.Arm) error {
	swap, err := agent.PlanSwap(e.Lab.Files, arm, e.origin, e.origin.Prepared, env.Ignored)
	if err != nil {
		return err
	}
	return agent.ArmFiles{Arm: arm, Store: e.Lab.Files, Environment: scratchEnv{env}, Instructions: swap}.Install(ctx)
}

// toolboxes tries each arm's toolbox on this task. It runs before every run, since a server
// may depend on files that no digest covers.
func (e *taskInspection) toolboxes(ctx context.Context) (findings []Finding, err error) {
	if findings, err = e.instructionWarnings(); err != nil {
		return nil, err
	}
	for _, group := range groupArms(e.Experiment.Settings(), toolboxKey) {
		finding := Finding{Status: OK, Kind: Toolbox, Arms: group.names, Message: "its toolbox can be installed"}
		err := e.asAgent(ctx, environment.Access{}, func(ctx context.Context, env *environment.Environment) error {
			if err := e.installToolbox(ctx, env, group.Arm); err != nil {
				return err
			}
			tools, err := agent.ServerTools(ctx, scratchEnv{env}, group.Arm)
			if err != nil {
				finding.Fix = "a server runs in the agent's sandbox, with no network; provide it with files, the task's setup or sandbox.read_only"
				return err
			}
			if len(tools) > 0 {
				finding.Message = "its MCP servers offer " + strings.Join(tools, ", ")
			}
			return checkNarrowing(group.Arm, tools)
		})
		if errors.Is(err, bucket.ErrUnreachable) {
			return nil, err
		}
		if err != nil {
			finding.Status = Fail
			finding.Message, finding.Output, _ = strings.Cut(err.Error(), "\n")
		}
		findings = append(findings, finding)
	}
	return findings, ctx.Err()
}

// checkNarrowing checks the MCP tools that rules name against those that the running servers offer.
func checkNarrowing(arm experiments.Arm, offered []string) error {
	for _, rule := range arm.Rules {
		for _, tool := range rule.Tools {
			served := slices.ContainsFunc(arm.Toolbox.Servers, func(s experiments.Server) bool { return s.Has(tool) })
			if served && !slices.Contains(offered, tool) {
				return fmt.Errorf("rule %q names %s, which its server lacks; %s", rule.Name, tool, configfile.Suggest(tool, offered))
			}
		}
	}
	return nil
}

// verifyKey covers all of an arm that its verify commands can notice.
func verifyKey(arm experiments.Arm) string {
	if len(arm.Verify) == 0 {
		return ""
	}
	given := experiments.Toolbox{Skills: arm.Toolbox.Skills, Files: arm.Toolbox.Files}
	return digest.Of(experiments.Arm{Toolbox: given, Instructions: arm.Instructions, Verify: arm.Verify, CommandTimeout: arm.CommandTimeout})
}

// verify runs each arm's verify commands in the environment that its agent will get.
func (e *taskInspection) verify(ctx context.Context) (all []Finding, err error) {
	for _, group := range groupArms(e.Experiment.Settings(), verifyKey) {
		findings, err := e.remembered(verifyKey(group.Arm), func() (findings []Finding, err error) {
			err = e.asAgent(ctx, environment.Access{}, func(ctx context.Context, env *environment.Environment) error {
				if err := e.installToolbox(ctx, env, group.Arm); err != nil {
					return err
				}
				findings, err = runVerify(ctx, env, group.Arm)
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

func runVerify(ctx context.Context, env *environment.Environment, arm experiments.Arm) ([]Finding, error) {
	findings := make([]Finding, len(arm.Verify))
	for n, command := range arm.Verify {
		result, err := env.Run(ctx, sandbox.Command{Script: command, Timeout: arm.CommandTimeout})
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
