package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

func toolboxKey(arm experiments.Arm) string {
	box := arm.Toolbox
	if len(box.Skills)+len(box.Files)+len(box.Servers) == 0 {
		return ""
	}
	return digest.Of(experiments.Arm{Agent: arm.Agent, Toolbox: box, Rules: arm.Rules, CommandTimeout: arm.CommandTimeout})
}

// equip gives a sandbox the arm's files and skills.
func (e *exam) equip(ctx context.Context, place *machine.Machine, arm experiments.Arm) error {
	return agent.Kit{Arm: arm, Store: e.Lab.Files, Place: stage{place}}.Install(ctx)
}

// toolboxes tries each on this task, before every run: a server may rest on files that no digest covers.
func (e *exam) toolboxes(ctx context.Context) (findings []Finding, err error) {
	for _, group := range groupArms(e.Experiment.Arms, toolboxKey) {
		finding := Finding{Status: OK, Kind: Toolbox, Arms: group.names, Message: "its toolbox can be installed"}
		err := e.asAgent(ctx, e.origin.Prepared, func(place *machine.Machine) error {
			if err := e.equip(ctx, place, group.Arm); err != nil {
				return err
			}
			tools, err := agent.ServerTools(ctx, stage{place}, group.Arm)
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

// checkNarrowing holds rules to the names that only a running server can give.
func checkNarrowing(arm experiments.Arm, offered []string) error {
	for _, rule := range arm.Rules {
		for _, tool := range rule.Tools {
			served := slices.ContainsFunc(arm.Toolbox.Servers, func(s experiments.Server) bool { return s.Has(tool) })
			if served && !slices.Contains(offered, tool) {
				return fmt.Errorf("rule %q names %s, which its server lacks; %s", rule.Name, tool, yamlfile.Suggest(tool, offered))
			}
		}
	}
	return nil
}
