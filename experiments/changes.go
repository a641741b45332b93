package experiments

import (
	"reflect"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Changes names what the arm tells the model and the control does not, as
// Transcript.Delivered does. What the arm only takes away cannot be delivered,
// nor can a rule that stops.
func (a Arm) Changes(control Arm) []string {
	if a.Model.API == "" {
		return nil
	}
	var names []string
	for _, part := range []struct{ name, own, control string }{
		{transcript.SystemChange, a.Prompt.System, control.Prompt.System},
		{transcript.PrependChange, a.Prompt.Prepend, control.Prompt.Prepend},
		{transcript.AppendChange, a.Prompt.Append, control.Prompt.Append},
		{transcript.NotesChange, a.Notes, control.Notes},
	} {
		if part.own != "" && part.own != part.control {
			names = append(names, part.name)
		}
	}
	if a.Docs != nil && !reflect.DeepEqual(a.Docs.digested(), control.Docs.digested()) {
		names = append(names, transcript.DocsChange)
	}
	names = append(names, a.itemChanges(control)...)
	for _, rule := range a.Rules {
		shared := slices.ContainsFunc(control.Rules, func(other rules.Rule) bool { return reflect.DeepEqual(rule, other) })
		if !shared && !rule.Stop {
			names = append(names, transcript.RuleChange(rule.Name))
		}
	}
	return names
}
