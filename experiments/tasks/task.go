// Package tasks loads tasks. A loaded task holds its files by content, so
// editing the originals cannot change a run in progress.
package tasks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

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

	// Dependencies run in order before the workspace's files are there, so tasks that list the same ones share the result.
	Dependencies []Step `json:"dependencies,omitempty"`

	Env         []Variable `json:"env,omitempty"`          // for every command
	Prepare     []Step     `json:"prepare,omitempty"`      // run once, just before Setup and under the same conditions
	Boot        []Step     `json:"boot,omitempty"`         // run in every sandbox, just before Start and under the same conditions
	HostWorkdir string     `json:"host_workdir,omitempty"` // where the native sandbox shows the workspace
	Scoring     Scoring    `json:"scoring,omitempty"`      // for tickets with verifiers

	CheckFiles filetree.ID `json:"check_files,omitempty"` // seen by checks as $CHECKS
	CheckEnv   []Variable  `json:"check_env,omitempty"`   // for checks only
	Restore    []string    `json:"restore,omitempty"`     // clean paths inside the workspace, and globs
	Keep       []string    `json:"keep,omitempty"`        // globs of files that grading keeps as the agent left them, even test settings
	Base       float64     `json:"base"`
	Tickets    []Ticket    `json:"tickets"`

	Test  string   `json:"test,omitempty"`  // runs the project's own suite
	Scope []string `json:"scope,omitempty"` // globs of the files that the agent is meant to change
}

// At returns the task with one ticket's own time limit, user and hosts applied.
func (t Task) At(number int) Task {
	ticket := t.Tickets[number-1]
	t.Budget.TicketTime = cmp.Or(ticket.Time, t.Budget.TicketTime)
	t.Container.User = cmp.Or(ticket.User, t.Container.User)
	t.Network = ticket.Network.Over(t.Network)
	return t
}

func isPattern(restored string) bool { return strings.Contains(restored, "*") }

// RestoredPaths returns the entries of Restore that are not globs.
func (t Task) RestoredPaths() []string { return slices.DeleteFunc(slices.Clone(t.Restore), isPattern) }

// RestoresByGlob reports whether a glob in Restore matches a path in the workspace.
func (t Task) RestoresByGlob(path string) bool {
	return slices.ContainsFunc(t.Restore, func(glob string) bool { return isPattern(glob) && doublestar.MatchUnvalidated(glob, path) })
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
	Skip      []string      `json:"skip,omitempty"`   // tests of the report that do not count, sorted
}

// Test is a test in a check's report that the task file lists by name. One that
// is neither required nor weighted counts the same as an unlisted test.
type Test struct {
	Name     string  `json:"name"`
	Weight   float64 `json:"weight,omitempty"`
	Required bool    `json:"required,omitempty"`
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

// WorkDigest covers what can affect the agent's work. The rest of Digest affects only the grade.
func (t Task) WorkDigest() string { return digest.Of(t.withoutGrading()) }

// ProofDigest covers what can affect the grades of the solution and of no work. Rewording a ticket keeps it.
func (t Task) ProofDigest() string {
	t.Budget = Budget{}
	t.Tickets = lists.Map(t.Tickets, func(ticket Ticket) Ticket {
		ticket.Prompt, ticket.Relevant = "", nil
		return ticket
	})
	return t.Digest()
}

// WorkDifferences names what changed between two tasks, among what WorkDigest covers.
func WorkDifferences(before, after Task) []string {
	return digest.Differences(before.withoutGrading(), after.withoutGrading())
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

// WithoutRelevant returns the task without its lists of relevant passages.
func (t Task) WithoutRelevant() Task {
	t.Tickets = slices.Clone(t.Tickets)
	for i := range t.Tickets {
		t.Tickets[i].Relevant = nil
	}
	return t
}

// HasRelevant reports whether any ticket names relevant passages.
func (t Task) HasRelevant() bool {
	return slices.ContainsFunc(t.Tickets, func(ticket Ticket) bool { return len(ticket.Relevant) > 0 })
}

// withoutGrading clears what only grading uses. A field added later is thus in WorkDigest by default.
func (t Task) withoutGrading() Task {
	t = t.digested()
	t.CheckFiles, t.Restore, t.Keep, t.Base, t.Requires = "", nil, nil, 0, nil
	t.Network.Checks, t.CheckEnv, t.Scoring = nil, nil, Final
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

type plainTicket Ticket

// storedTicket keeps a patch that is not UTF-8, which a JSON string would corrupt.
type storedTicket struct {
	plainTicket
	SolutionBytes []byte `json:"solution_base64,omitempty"`
}

// MarshalJSON writes the ticket with every byte of its solution.
func (t Ticket) MarshalJSON() ([]byte, error) {
	stored := storedTicket{plainTicket: plainTicket(t)}
	if !utf8.ValidString(t.Solution) {
		stored.Solution, stored.SolutionBytes = "", []byte(t.Solution)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Ticket) UnmarshalJSON(text []byte) error {
	var stored storedTicket
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*t = Ticket(stored.plainTicket)
	t.Solution += string(stored.SolutionBytes)
	return nil
}

const maxNameBytes = 100

var safeName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_ .,+=@()-]*$`)

// CheckName refuses a name of an experiment, task or arm that is unsafe as a
// file name or inside a trial's id.
func CheckName(name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("the name is over %d bytes long; shorten it", maxNameBytes)
	}
	if !safeName.MatchString(name) || strings.TrimRight(name, ". ") != name {
		return fmt.Errorf(`%q cannot be a name; use letters and digits, with "-", "_" or "." between them`, name)
	}
	return nil
}
