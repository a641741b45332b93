// Package tasks loads tasks. A loaded task holds its files by content, so
// editing the originals cannot change a run in progress.
package tasks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Task is a starting workspace and one or more tickets.
type Task struct {
	Name     string   `json:"name,omitempty"`
	Suite    string   `json:"suite,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Attempts int      `json:"attempts,omitempty"`
	Budget   Budget   `json:"budget,omitzero"`

	Workspace filetree.ID `json:"workspace,omitempty"`
	Container Container   `json:"container,omitzero"`
	Ignore    []string    `json:"ignore,omitempty"` // gitignore patterns, beyond the workspace's own
	Requires  []string    `json:"requires,omitempty"`
	Setup     []string    `json:"setup,omitempty"`
	Start     []Service   `json:"start,omitempty"`
	Network   Network     `json:"allow_hosts,omitzero"`

	Env         []Variable `json:"env,omitempty"`          // for every command
	Prepare     []Step     `json:"prepare,omitempty"`      // run once, before Setup and like it
	Boot        []Step     `json:"boot,omitempty"`         // run in every sandbox, before Start and like it
	HostWorkdir string     `json:"host_workdir,omitempty"` // where the native sandbox shows the workspace
	Scoring     Scoring    `json:"scoring,omitempty"`      // for tickets with verifiers

	CheckFiles filetree.ID `json:"check_files,omitempty"` // seen by checks as $CHECKS
	Restore    []string    `json:"restore,omitempty"`     // clean paths inside the workspace
	Keep       []string    `json:"keep,omitempty"`        // globs of files that are graded as the agent left them, whatever their kind
	Base       float64     `json:"base"`
	Tickets    []Ticket    `json:"tickets"`

	Test  string   `json:"test,omitempty"`  // runs the project's own suite
	Scope []string `json:"scope,omitempty"` // globs of the files that the agent is meant to change
}

// At gives the task with one ticket's own limits, user and hosts in force.
func (t Task) At(number int) Task {
	ticket := t.Tickets[number-1]
	t.Budget.TicketTime = cmp.Or(ticket.Time, t.Budget.TicketTime)
	t.Container.User = cmp.Or(ticket.User, t.Container.User)
	t.Network = ticket.Network.Over(t.Network)
	return t
}

// Ticket is one prompt, worked in a fresh conversation.
type Ticket struct {
	Prompt   string  `json:"prompt"`
	Solution string  `json:"solution,omitempty"` // the text of a patch
	Checks   []Check `json:"checks,omitempty"`

	Relevant []string `json:"relevant,omitempty"` // references to the passages of documentation that it needs

	Prepare  []Step    `json:"prepare,omitempty"`  // run in the agent's sandbox, before it begins
	Solve    *Step     `json:"solve,omitempty"`    // in place of Solution
	Verifier *Verifier `json:"verifier,omitempty"` // a task has verifiers or checks, never both

	// These replace the task's own, where they are set.
	Time    time.Duration `json:"time_ns,omitempty"`
	User    string        `json:"user,omitempty"`
	Network Network       `json:"allow_hosts,omitzero"`
}

// HasSolution reports whether the oracle can work the ticket.
func (t Ticket) HasSolution() bool { return t.Solve != nil || strings.TrimSpace(t.Solution) != "" }

// Check is a hidden test. Its name is unique within the task.
type Check struct {
	Name      string        `json:"name"`
	Run       string        `json:"run"`
	Weight    float64       `json:"weight,omitempty"` // 0 means required
	Until     int           `json:"until,omitempty"`  // the last ticket it holds for; 0 means all
	Timeout   time.Duration `json:"timeout_ns,omitempty"`
	Exclusive bool          `json:"exclusive,omitempty"`
	Report    string        `json:"report,omitempty"` // a glob in the workspace, of the test results that Run writes
	Tests     []Test        `json:"tests,omitempty"`  // by name
}

// Required reports whether failing the check, or some test of it, ends the trial.
func (c Check) Required() bool {
	return c.Weight == 0 || slices.ContainsFunc(c.Tests, func(test Test) bool { return test.Required })
}

func (c Check) hasWeight() bool {
	return c.Weight > 0 || slices.ContainsFunc(c.Tests, func(test Test) bool { return test.Weight > 0 })
}

// Budget limits one trial. Zero means no limit.
type Budget struct {
	TicketTime  time.Duration `json:"ticket_time_ns,omitempty"`
	TicketTurns int           `json:"ticket_turns,omitempty"`
	CommandTime time.Duration `json:"command_time_ns,omitempty"` // replaces the default of command_timeout
	TrialCost   float64       `json:"trial_cost,omitempty"`
}

// Or takes each limit that b lacks from other.
func (b Budget) Or(other Budget) Budget {
	return Budget{
		TicketTime:  cmp.Or(b.TicketTime, other.TicketTime),
		TicketTurns: cmp.Or(b.TicketTurns, other.TicketTurns),
		TrialCost:   cmp.Or(b.TrialCost, other.TrialCost),
	}
}

// Digest covers everything that can change a trial's result.
func (t Task) Digest() string { return digest.Of(t.digested()) }

// WorkDigest covers what the agent meets. The rest of Digest decides only the grade.
func (t Task) WorkDigest() string { return digest.Of(t.met()) }

// WorkDifferences names what changed between two tasks, among what WorkDigest covers.
func WorkDifferences(before, after Task) []string {
	return digest.Differences(before.met(), after.met())
}

// Solutions lists each ticket's solution: a patch, or the digest of a step.
func (t Task) Solutions() []string {
	return lists.Map(t.Tickets, func(ticket Ticket) string {
		if ticket.Solve != nil {
			return digest.Of(ticket.Solve)
		}
		return ticket.Solution
	})
}

// Solved counts the tickets before the first with no solution.
func (t Task) Solved() int {
	for n, ticket := range t.Tickets {
		if !ticket.HasSolution() {
			return n
		}
	}
	return len(t.Tickets)
}

// met clears what the agent never meets, so that a new field counts as met.
func (t Task) met() Task {
	t = t.digested()
	t.CheckFiles, t.Restore, t.Keep, t.Base, t.Requires = "", nil, nil, 0, nil
	t.Network.Checks, t.Scoring = nil, Final
	t.Tickets = lists.Map(t.Tickets, func(ticket Ticket) Ticket {
		ticket.Solution, ticket.Checks = "", nil
		ticket.Solve, ticket.Verifier, ticket.Network.Checks = nil, nil, nil
		return ticket
	})
	return t
}

func (t Task) digested() Task {
	t.Name, t.Suite, t.Tags, t.Attempts = "", "", nil, 0
	t.Test, t.Scope = "", nil // they only drive flags
	return t
}
