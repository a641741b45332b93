package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// armGroup is a set of arms that need only one test between them. Its Arm is the first of them.
type armGroup struct {
	experiments.Arm
	names []string
}

// groupArms gathers arms by key, in order. It leaves out those with an empty one.
func groupArms(arms []experiments.Arm, keyOf func(experiments.Arm) string) []armGroup {
	var groups []armGroup
	index := map[string]int{}
	for _, arm := range arms {
		key := keyOf(arm)
		if key == "" {
			continue
		}
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, armGroup{Arm: arm})
		}
		groups[index[key]].names = append(groups[index[key]].names, arm.Name)
	}
	return groups
}

func modelKey(arm experiments.Arm) string {
	if arm.Model.API == "" {
		return ""
	}
	arm.Model.Price, arm.Model.PriceSource, arm.Model.Patience = nil, experiments.PriceSource{}, 0
	return digest.Of(arm.Model)
}

// models tries each distinct model, all at once.
func (i Inspection) models(ctx context.Context, try func(context.Context, armGroup) (string, error)) []Finding {
	groups := groupArms(i.Experiment.Settings(), modelKey)
	findings := make([]Finding, len(groups))
	var trying sync.WaitGroup
	for n, group := range groups {
		trying.Go(func() {
			message, err := try(ctx, group)
			findings[n] = Finding{Status: OK, Kind: Model, Arms: group.names, Message: message}
			if err != nil {
				findings[n].Status, findings[n].Message = Fail, err.Error()
			}
		})
	}
	trying.Wait()
	return findings
}

func (i Inspection) probe(ctx context.Context, group armGroup) (string, error) {
	return "the model's server answers", i.Gateway.Probe(ctx, group.Model)
}

// smokeTestModel probes first, since a request would wait out a server that is down.
func (i Inspection) smokeTestModel(ctx context.Context, group armGroup) (string, error) {
	model := group.Model
	if _, err := i.probe(ctx, group); err != nil {
		return "", err
	}
	if model.API == experiments.Scripted {
		return "the model is scripted, so it was not asked for a tool call", nil
	}
	message := "the model " + model.ID + " answers with a tool call, and holds a conversation of three turns"
	if size, err := i.Gateway.ContextSize(ctx, model); err == nil && size > 0 {
		message += fmt.Sprintf("; its context is %d tokens", size)
	}
	message += "; its price is " + model.DescribePrice()
	return message, i.Gateway.SmokeTest(ctx, model, i.smokeOptions(group))
}

// smokeOptions collects the changes that any arm of the group makes to a conversation.
func (i Inspection) smokeOptions(group armGroup) (options gateway.SmokeOptions) {
	for _, arm := range i.Experiment.Settings() {
		if !slices.Contains(group.names, arm.Name) {
			continue
		}
		options.Trims = options.Trims || arm.TrimContext
		for _, rule := range arm.Rules {
			options.Says = options.Says || rule.Say != ""
			options.Narrows = options.Narrows || len(rule.Tools) > 0
		}
	}
	return options
}

// compareArms says how each arm differs from its control.
func compareArms(e experiments.Experiment) []Finding {
	var findings []Finding
	arms := e.Settings()
	for _, arm := range arms[1:] {
		control := arms[0] // for the controls under other models
		if !e.IsControl(arm) {
			control, _ = e.Arm(e.FileControl(arm))
		}
		if differences := experiments.WholeDifferences(control, arm); len(differences) > 0 {
			findings = append(findings, Finding{
				Status: OK, Kind: Difference, Arms: []string{arm.Name},
				Message: fmt.Sprintf("differs from %s in", control.Name), Output: strings.Join(differences, "\n"),
			})
		}
	}
	for _, same := range groupArms(arms, experiments.Arm.Digest) {
		if len(same.names) > 1 {
			findings = append(findings, Finding{
				Status: Warn, Kind: Identical, Arms: slices.Clone(same.names[1:]),
				Message: fmt.Sprintf("identical to %s, so any difference in score is chance", same.Name),
				Fix:     "give each arm its change, unless you mean to measure the noise",
			})
		}
	}
	return findings
}
