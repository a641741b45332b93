package experiments

import "cmp"

// The output caps of the anthropic api, which requires one. The larger is what Anthropic advises for long thinking.
const (
	usualMaxTokens   = 32000
	advisedMaxTokens = 64000
)

// ContextSize is the most tokens that a conversation can hold, or 0 if that is unknown.
func (m Model) ContextSize() int {
	if m.ContextTokens > 0 {
		return m.ContextTokens
	}
	return m.listing().Context
}

// OutputLimit is the most tokens that the model can write in one reply, or 0 if that is unknown.
func (m Model) OutputLimit() int { return m.listing().MaxOutput }

// AdvisedMaxTokens is the output cap that the vendor advises for the model's effort, or 0 if it advises none.
func (m Model) AdvisedMaxTokens() int {
	if !m.thinksLong() {
		return 0
	}
	return lowerLimit(advisedMaxTokens, m.OutputLimit())
}

func (m Model) thinksLong() bool {
	return m.API == Anthropic && (m.Effort == "xhigh" || m.Effort == "max")
}

// WithCap gives the model a default output cap if its api requires one. It is for the requests that nightlab writes itself:
// an outside agent chooses its own.
func (m Model) WithCap() Model {
	if m.API != Anthropic || m.MaxTokens > 0 {
		return m
	}
	wanted := usualMaxTokens
	if m.thinksLong() {
		wanted = advisedMaxTokens
	}
	if m.MaxTokens = lowerLimit(wanted, m.OutputLimit()); m.MaxTokens < wanted {
		m.LoweredFrom = wanted
	}
	return m
}

// lowerLimit takes 0 for no limit.
func lowerLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }
