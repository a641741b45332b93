// Package transcript holds what an agent did on a ticket, and the measures taken from it.
package transcript

// Outcome says how a ticket or a trial ended.
type Outcome string

// The outcomes. All but Invalid are graded.
const (
	Finished     Outcome = "finished"
	TimeLimit    Outcome = "time_limit"
	TurnLimit    Outcome = "turn_limit"
	CostLimit    Outcome = "cost_limit"
	ContextLimit Outcome = "context_limit"
	Stopped      Outcome = "stopped"
	FormatError  Outcome = "format_error"
	Refused      Outcome = "refused"
	Invalid      Outcome = "invalid"
)
