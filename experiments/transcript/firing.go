package transcript

import (
	"slices"
	"strings"
)

// Firing is one time that a rule's condition held and the rule acted.
type Firing struct {
	Rule    string   `json:"rule"`
	Action  string   `json:"action"`
	Message string   `json:"message,omitempty"` // what the model is told
	Tools   []string `json:"tools,omitempty"`   // the only ones that the model may use from now on
}

// The actions of a firing.
const (
	Say    = "say"
	Stop   = "stop"
	Deny   = "deny"
	Narrow = "tools" // it may carry a message too
)

// The names of the changes that can be delivered to a model, beside RuleChange.
const (
	SystemChange  = "prompt.system"
	PrependChange = "prompt.prepend"
	AppendChange  = "prompt.append"
	NotesChange   = "notes"
)

// RuleChange names a rule among the changes that can be delivered.
func RuleChange(rule string) string { return "rule:" + rule }

// History is how one rule has fired so far.
type History struct {
	Times    int
	LastTurn int // from 1
}

// firingState records the effect of the firings so far.
type firingState struct {
	byRule map[string]History
	tools  []string
}

func (t *Transcript) addFirings(fired []Firing) {
	if t.firingState.byRule == nil {
		t.firingState.byRule = map[string]History{}
	}
	turn := &t.Turns[len(t.Turns)-1]
	for _, firing := range fired {
		turn.Fired = append(turn.Fired, firing)
		t.firingState.byRule[firing.Rule] = History{Times: t.firingState.byRule[firing.Rule].Times + 1, LastTurn: len(t.Turns)}
		if firing.Action == Narrow {
			t.firingState.tools = firing.Tools
		}
	}
}

// History says how a rule has fired so far.
func (t *Transcript) History(rule string) History { return t.firingState.byRule[rule] }

// Allows reports whether the model may use a tool, given the latest rule that restricted them.
func (t *Transcript) Allows(tool string) bool {
	return t.firingState.tools == nil || NamesTool(t.firingState.tools, tool)
}

// RulesFired gives one name for each firing, in order.
func (t *Transcript) RulesFired() []string {
	var names []string
	for _, turn := range t.Turns {
		for _, firing := range turn.Fired {
			names = append(names, firing.Rule)
		}
	}
	return names
}

// Delivered names, once each and in order of arrival, the changes found in
// requests that the model answered.
func (t *Transcript) Delivered() []string {
	var names []string
	for _, turn := range t.Turns {
		for _, name := range turn.Delivered {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Took reports whether a rule took one of the actions at this turn.
func (t Turn) Took(actions ...string) bool {
	return slices.ContainsFunc(t.Fired, func(firing Firing) bool { return slices.Contains(actions, firing.Action) })
}

// Answer is the message that follows the turn's results: its correction, and what rules said.
func (t Turn) Answer() string {
	var parts []string
	if t.Correction != "" {
		parts = append(parts, t.Correction)
	}
	for _, firing := range t.Fired {
		if firing.Action != Deny && firing.Message != "" {
			parts = append(parts, firing.Message)
		}
	}
	return strings.Join(parts, "\n\n")
}
