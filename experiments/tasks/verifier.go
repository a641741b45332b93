package tasks

// Verifier grades one ticket with a reward from 0 to 1. Unlike a check, it does
// not run again after later tickets. Whatever keeps it from giving such a reward
// is a grader error, and never a zero.
type Verifier struct {
	Step
	// Before run once Step's files are placed, and must succeed.
	Before []Step `json:"before,omitempty"`
	// Live runs it beside the processes that the agent left, and not on a copy.
	Live bool `json:"live,omitempty"`

	// Rewards are files, of which the first that exists counts. One named *.json
	// maps names to numbers, with the reward under "reward" or its only name. Any
	// other holds one number.
	Rewards []string `json:"rewards,omitempty"`
	// ByExitCode takes exit code 0 for 1, and 1 for 0, if there is no such file.
	ByExitCode bool   `json:"by_exit_code,omitempty"`
	Credit     string `json:"credit,omitempty"` // a file that Verdict.AddCredit reads, if it exists
	Report     string `json:"report,omitempty"` // a JUnit or CTRF file, whose tests are shown but not scored

	Gate Gate `json:"gate,omitzero"`
}

// Gate says which verdicts end a trial before its last ticket.
type Gate struct {
	AboveZero bool               `json:"above_zero,omitempty"`
	AtLeast   map[string]float64 `json:"at_least,omitempty"` // by the name in the reward file; a missing name fails
}

// Scoring says how the verdicts of a trial's tickets become its score.
type Scoring string

// The ways of scoring. Both look only at the tickets that the trial reached.
const (
	Final Scoring = "" // the last verdict
	Mean  Scoring = "mean"
)

// IsLive reports whether the ticket is graded beside the agent's processes.
func (t Ticket) IsLive() bool { return t.Verifier != nil && t.Verifier.Live }

// Verifiers counts the tickets that have one.
func (t Task) Verifiers() (count int) {
	for _, ticket := range t.Tickets {
		if ticket.Verifier != nil {
			count++
		}
	}
	return count
}
