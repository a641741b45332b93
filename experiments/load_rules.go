package experiments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// maxRules is for one arm.
const maxRules = 100

// ruleSpec is a rule as it is written. Keys that are left out come from its preset.
type ruleSpec struct {
	Bare   string   `yaml:",short"` // a preset's name, standing alone
	Preset string   `yaml:"preset" doc:"A preset that supplies the keys left out"`
	Name   string   `yaml:"name" doc:"Shown in rules_fired"`
	When   string   `yaml:"when" doc:"The condition"`
	Say    *string  `yaml:"say" doc:"A message to the model"`
	Tools  []string `yaml:"tools" doc:"The only tools from then on"`
	Stop   bool     `yaml:"stop" doc:"End the ticket, and grade what it left"`
	Deny   string   `yaml:"deny" doc:"Refuse the call, giving this reason"`
	Times  int      `yaml:"times" min:"1" max:"10000" doc:"The most firings in a ticket"`
	Every  int      `yaml:"every" min:"1" max:"10000" doc:"The fewest turns between firings"`
}

// ruleDraft is a valid rule that has not yet been checked against the arms that use it.
type ruleDraft struct {
	*rules.Compiled
	at configfile.Path
}

func (f *File) applyRules(drafts *[]ruleDraft, written []ruleSpec, at configfile.Path) error {
	if written == nil {
		return nil
	}
	if len(written) > maxRules {
		return f.doc.Errorf(at, "an arm can have %d rules, and this has %d; join some conditions with ||", maxRules, len(written))
	}
	*drafts = nil
	seen, prefix := caselessNames{}, "rule"
	if at[0] == "changes" { // the rules of several changes may be on at once
		prefix = at[1]
	}
	for i, spec := range written {
		draft, err := f.draftRule(spec, fmt.Sprintf("%s-%d", prefix, i+1), at.Index(i))
		if err != nil {
			return err
		}
		if earlier, clash := seen.add(draft.Name); clash {
			return f.doc.Errorf(draft.at.Key("name"), `there is already a rule named %q; give this one another "name:"`, earlier)
		}
		*drafts = append(*drafts, draft)
	}
	return nil
}

func (f *File) draftRule(spec ruleSpec, defaultName string, at configfile.Path) (ruleDraft, error) {
	rule := rules.Rule{Name: defaultName}
	if name := cmp.Or(spec.Bare, spec.Preset); name != "" {
		preset, err := rules.PresetNamed(name)
		if err != nil {
			return ruleDraft{}, f.doc.Errorf(at.Key("preset"), "%w", err)
		}
		rule = preset.Rule
	}
	rule = spec.over(rule)
	if err := cmp.Or(f.applyTools(&rule.Tools, spec.Tools, nil, at.Key("tools")), f.checkRule(rule, at)); err != nil {
		return ruleDraft{}, err
	}
	compiled, err := rule.Compile()
	if err != nil {
		mistake := rules.Locate(err)
		return ruleDraft{}, f.expressionError(at.Key(mistake.Key), fmt.Sprintf("rule %q: %s", rule.Name, mistake.Key), mistake)
	}
	return ruleDraft{Compiled: compiled, at: at}, nil
}

// over overrides a rule with the written keys, except tools.
func (s ruleSpec) over(rule rules.Rule) rules.Rule {
	if s.Stop || s.Deny != "" {
		rule.Say, rule.Every = "", 0
	}
	if s.Say != nil {
		rule.Say = tasks.TrimPrompt(*s.Say)
	}
	rule.Name, rule.When = cmp.Or(s.Name, rule.Name), cmp.Or(strings.TrimRight(s.When, " \n"), rule.When)
	rule.Stop, rule.Deny = s.Stop, tasks.TrimPrompt(s.Deny)
	rule.Times, rule.Every = cmp.Or(s.Times, rule.Times), cmp.Or(s.Every, rule.Every)
	return rule
}

func (f *File) checkRule(rule rules.Rule, at configfile.Path) error {
	if err := tasks.CheckName(rule.Name); err != nil {
		return f.doc.Errorf(at.Key("name"), "%w", err)
	}
	refuse := func(key, problem string) error { return f.doc.Errorf(at.Key(key), "rule %q %s", rule.Name, problem) }
	steers := rule.Say != "" || rule.Tools != nil
	switch {
	case rule.When == "":
		return refuse("when", `has no condition; add one, such as "when: calls >= 10 && edits == 0"`)
	case isTrueOrFalse(rule.Deny):
		return refuse("deny", `needs a reason for the model; write it as in "deny: Leave the tests as they are."`)
	case isTrueOrFalse(rule.Say):
		return refuse("say", `needs a message for the model; write it as in "say: Make the edit now."`)
	case !steers && !rule.Stop && rule.Deny == "":
		return refuse("when", "does nothing; give it one of say, stop, deny and tools")
	case rule.Stop && (steers || rule.Deny != ""):
		return refuse("stop", "ends the ticket, so nothing else that it does would reach the model; make two rules of it")
	case rule.Stop && rule.Times+rule.Every > 0:
		return refuse("stop", "ends the ticket the first time that it holds; remove times and every")
	case rule.Deny != "" && steers:
		return refuse("deny", "is judged before a call, while say and tools act after a turn; make two rules of it")
	}
	return nil
}

// finishRules checks the rules against the arm's own model and tools.
func (f *File) finishRules(arm *Arm, drafts []ruleDraft) error {
	for _, rule := range drafts {
		if rule.Uses(rules.OnCost...) && !arm.Model.CostKnown() {
			return f.doc.Errorf(rule.at.Key("when"), "rule %q uses cost, which needs a price, and arm %q has none: %s", rule.Name, arm.Name, arm.Model.PriceFix())
		}
		for _, tool := range rule.Tools {
			if arm.Agent.Outside() && !slices.Contains(BuiltinTools, tool) {
				return f.doc.Errorf(rule.at.Key("tools"), "there is no tool %.60q; an outside agent's tools are named by their kind; %s", tool, configfile.Suggest(tool, BuiltinTools))
			}
			if !arm.Agent.Outside() && !arm.hasTool(tool) {
				return f.doc.Errorf(rule.at.Key("tools"), "rule %q can only narrow the tools, and arm %q lacks %s; %s",
					rule.Name, arm.Name, tool, configfile.Suggest(tool, arm.toolNames()))
			}
		}
		arm.Rules = append(arm.Rules, rule.Rule)
	}
	return nil
}
