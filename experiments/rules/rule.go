// Package rules compiles conditions on a running conversation, and what to do when they hold.
package rules

// Rule is a condition and what to do when it holds. It has Stop, or Deny, or one or both of Say and Tools.
type Rule struct {
	Name  string   `json:"name" yaml:"name"`
	When  string   `json:"when" yaml:"when"`
	Say   string   `json:"say,omitempty" yaml:"say"`
	Tools []string `json:"tools,omitempty" yaml:"tools"` // all that the model may use from then on
	Stop  bool     `json:"stop,omitempty" yaml:"stop"`
	Deny  string   `json:"deny,omitempty" yaml:"deny"`   // the reason that the model is given
	Times int      `json:"times,omitempty" yaml:"times"` // the most firings in a ticket; 0 for the default
	Every int      `json:"every,omitempty" yaml:"every"` // the fewest turns from one firing to the next
}

// maxSendBacks is how often a rule without Times can keep an agent from finishing.
const maxSendBacks = 3

// Due reports whether the rule may fire, given how often it has and how many turns ago it last did.
func (r Rule) Due(times, turnsAgo int, finishing bool) bool {
	switch {
	case times == 0:
		return true
	case turnsAgo < r.Every:
		return false
	case r.Times > 0:
		return times < r.Times
	case finishing:
		return r.Every > 0 && times < maxSendBacks
	}
	return r.Every > 0 || r.Deny != ""
}

// Compiled is a rule that is ready to be judged. It is safe for concurrent use.
type Compiled struct {
	Rule
	Needs     // of the condition and the message together
	Condition *Condition
	Message   *Message // Say or Deny
}

// Compile checks the rule's expressions. A mistake is an *Error.
func (r Rule) Compile() (*Compiled, error) {
	condition, mistake := compileCondition(r.When, func(Needs) bool { return r.Deny != "" })
	if mistake != nil {
		mistake.Key = "when"
		return nil, mistake
	}
	key, text := "say", r.Say
	if r.Deny != "" {
		key, text = "deny", r.Deny
	}
	message, mistake := compileMessage(text, condition.beforeCall)
	if mistake != nil {
		mistake.Key = key
		return nil, mistake
	}
	compiled := &Compiled{Rule: r, Condition: condition, Message: message}
	compiled.include(condition.Needs, 0)
	compiled.include(message.Needs, 0)
	return compiled, nil
}
