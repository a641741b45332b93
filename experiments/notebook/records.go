// Package notebook is the lab: the records of every experiment, and an index over them.
//
// It keeps its files through package store. Three packages are built on it: imports adds other
// tools' trials, pooling puts many experiments' trials together, and inventory lists what gc may remove.
package notebook

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Format is the version of plans, records and exports.
const Format = 1

// GradingRules is the version of the rules by which checks are run. A regrade runs
// the checks again on work that was graded by an earlier one.
const GradingRules = 1

// Plan is an experiment as it stood from one moment on.
type Plan struct {
	Format     int                    `json:"format"`
	Revision   int                    `json:"revision"` // from 1
	Recorded   time.Time              `json:"recorded"`
	Experiment experiments.Experiment `json:"experiment"`

	File     string            `json:"file,omitempty"`     // the experiment file, relative to the lab
	Gradings map[string]string `json:"gradings,omitempty"` // by task, the grades that count; absent for a task's first
	Regrade  *Regrade          `json:"regrade,omitempty"`  // set if a regrade made this plan
	Seen     *Progress         `json:"seen,omitempty"`     // nil for the first plan
}

// Trial is one row of results: what reports need, without the detail of tickets.
type Trial struct {
	ID            string             `json:"id"`
	Task          string             `json:"task"`
	Arm           string             `json:"arm"`
	Attempt       int                `json:"attempt"`
	Unpaired      bool               `json:"unpaired,omitempty"` // imported with no attempt, so in no block
	Changes       []string           `json:"changes,omitempty"`  // those that were on
	Outcome       transcript.Outcome `json:"outcome"`
	Cause         string             `json:"cause,omitempty"`                // why it is invalid
	Score         *float64           `json:"score"`                          // nil when invalid
	WithUnreached *float64           `json:"score_with_unreached,omitempty"` // counts as 0 the tickets that a verifier's gate cut off; nil if none did
	Passed        *bool              `json:"passed,omitempty"`               // as an imported source said; nil when it did not
	TicketsPassed int                `json:"tickets_passed"`
	TicketsTotal  int                `json:"tickets_total"`
	FailedTicket  int                `json:"failed_ticket,omitempty"`
	BrokeEarlier  bool               `json:"broke_earlier,omitempty"` // an earlier ticket's required check failed
	transcript.Measures
	Fork         *Fork          `json:"fork,omitempty"`          // nil if the trial ran whole
	Inherited    *float64       `json:"inherited_usd,omitempty"` // the part of Cost that was shared with another trial, and not spent again
	RulesFired   []string       `json:"rules_fired"`
	Flags        []string       `json:"flags"`
	Delivered    []string       `json:"delivered,omitzero"` // what reached the model in any ticket; nil when unknown
	Used         map[string]int `json:"used,omitempty"`     // calls, by toolbox item
	Retrieved    Retrieved      `json:"retrieved,omitempty"`
	Diff         *flags.Diff    `json:"diff,omitempty"` // from the start to the last graded ticket; nil when unknown
	Served       []Served       `json:"served,omitempty"`
	Scripted     bool           `json:"scripted,omitempty"`
	Sandbox      string         `json:"sandbox,omitempty"`
	Agent        string         `json:"agent_version,omitempty"` // an outside agent's name and version
	TaskDigest   string         `json:"task_digest,omitempty"`
	Grading      string         `json:"grading,omitempty"`       // which grade of the trial this is; empty for the first
	GradingRules int            `json:"grading_rules,omitempty"` // the oldest version among its tickets
	ArmDigest    string         `json:"arm_digest,omitempty"`
	Ended        time.Time      `json:"ended,omitzero"`
	Source       *Provenance    `json:"source,omitempty"` // nil unless another tool gave it an id
}

// Outdated reports whether a trial that nightlab ran was scored by earlier grading rules.
func (t *Trial) Outdated() bool {
	return t.Score != nil && t.TaskDigest != "" && t.GradingRules < GradingRules
}

// CostIn is the trial's dollars or seconds, or nil if that is unknown.
func (t *Trial) CostIn(unit experiments.CostUnit) *float64 {
	if unit == experiments.Time {
		return t.Seconds
	}
	return t.Cost
}

// Passes reports whether a scored trial passed: as its source said, or else by reaching threshold.
func (t *Trial) Passes(threshold float64) bool {
	if t.Passed != nil {
		return *t.Passed
	}
	return t.Reaches(threshold)
}

// Reaches reports whether a scored trial's score is at least threshold.
func (t *Trial) Reaches(threshold float64) bool {
	const rounding = 1e-9 // a sum of weights may fall just short of the threshold it equals
	return *t.Score >= threshold-rounding
}

// Record is everything kept about a trial, apart from its journals and snapshots.
type Record struct {
	Format int `json:"format"`
	Trial
	Tickets []Ticket `json:"tickets,omitempty"`
}

// Ticket is the result of one graded ticket.
type Ticket struct {
	Number  int                `json:"number"`
	Outcome transcript.Outcome `json:"outcome"`
	transcript.Measures
	Before  filetree.ID   `json:"before"`            // the snapshot it started from
	Readied filetree.ID   `json:"readied,omitempty"` // Before, after the ticket's own steps
	After   filetree.ID   `json:"after"`             // the snapshot that was graded
	Checks  []CheckResult `json:"checks"`
	Fork    *Fork         `json:"fork,omitempty"` // nil if none of this ticket is shared

	GradingRules int             `json:"grading_rules,omitempty"`
	Unstored     bool            `json:"unstored,omitempty"` // the agent left files that no snapshot can hold, so After is Before
	Tooling      []flags.Tooling `json:"tooling,omitempty"`

	Agent      string         `json:"agent_version,omitempty"`
	RulesFired []string       `json:"rules_fired,omitempty"`
	Delivered  []string       `json:"delivered,omitzero"` // nil when unknown
	Used       map[string]int `json:"used,omitempty"`     // calls, by toolbox item
	Diff       *flags.Diff    `json:"diff,omitempty"`     // nil when unknown
	Docs       *Docs          `json:"docs,omitempty"`     // nil if the arm has none
	Suite      *flags.Suite   `json:"suite,omitempty"`    // nil if the project's own tests were not run
	Flags      []flags.Flag   `json:"flags,omitempty"`
	Served     []Served       `json:"served,omitempty"`
	Refused    []Refusal      `json:"refused,omitempty"` // hosts that the agent was kept from
}

// Start is the snapshot that the agent found.
func (t Ticket) Start() filetree.ID { return cmp.Or(t.Readied, t.Before) }

// CheckResult is one run of one check.
type CheckResult struct {
	Name       string  `json:"name"`                 // CHECK/TEST for a test in a check's report
	Check      string  `json:"check,omitempty"`      // set for such a test
	Ticket     int     `json:"ticket"`               // the ticket that introduced the check
	Weight     float64 `json:"weight,omitempty"`     // 0 means required
	Weightless bool    `json:"weightless,omitempty"` // imported: optional, and worth nothing
	Passed     bool    `json:"passed"`
	TimedOut   bool    `json:"timed_out,omitempty"`
	Seconds    float64 `json:"seconds"`
	Output     string  `json:"output,omitempty"`

	Verdict *tasks.VerifierResult `json:"verdict,omitempty"` // set for a verifier, which passes with a reward of 1
}

// Earned is the result as a number from 0 to 1.
func (r CheckResult) Earned() float64 {
	switch {
	case r.Verdict != nil:
		return r.Verdict.Score
	case r.Passed:
		return 1
	}
	return 0
}

// CheckName names the check in the task's file that the result comes from.
func (r CheckResult) CheckName() string { return cmp.Or(r.Check, r.Name) }

// Refusal is a host that a sandbox tried to reach and was not allowed to.
type Refusal struct {
	Host string `json:"host"`
	Why  string `json:"why"`
}

// Provenance is how another tool identified a trial. Its digests are opaque, and may be empty.
type Provenance struct {
	Tool       string `json:"tool"`
	ID         string `json:"id"`
	TaskDigest string `json:"task_digest,omitempty"`
	ArmDigest  string `json:"arm_digest,omitempty"`
}

// Key is the same for two records of one trial.
func (p Provenance) Key() [2]string { return [2]string{p.Tool, p.ID} }

const ownTool = "nightlab"

// Identity is the same for a trial and for a copy that was exported and imported again.
func (t *Trial) Identity() Provenance {
	if t.Source != nil {
		return *t.Source
	}
	return Provenance{Tool: ownTool, ID: t.ID + " " + t.Ended.Format(time.RFC3339Nano), TaskDigest: t.TaskDigest, ArmDigest: t.ArmDigest}
}

// Served is a model that answered, as its server named it.
type Served struct {
	Asked string `json:"asked"` // the model's id in the experiment
	Route string `json:"route"` // a digest of its address, headers and extra fields, which may choose a provider
	transcript.Server
}

// ServedIn lists who answered a ticket's turns.
func ServedIn(model experiments.Model, turns []transcript.Turn) (all []Served) {
	choices := []string{model.URL, string(model.Extra)}
	if len(model.Headers) > 0 {
		choices = append(choices, digest.Of(model.Headers))
	}
	route := digest.Of(choices)[:8]
	for _, turn := range turns {
		if served := (Served{model.ID, route, turn.Server}); turn.Server.Model != "" && !slices.Contains(all, served) {
			all = append(all, served)
		}
	}
	return all
}

// DistinctServed sorts the list in place, and drops repeats.
func DistinctServed(all []Served) []Served {
	slices.SortFunc(all, func(a, b Served) int {
		return cmp.Or(cmp.Compare(a.Asked, b.Asked), cmp.Compare(a.Route, b.Route), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Provider, b.Provider))
	})
	return slices.Compact(all)
}

// Retrieved says how much of the documentation that a task names as relevant reached the model.
type Retrieved string

// The amounts. It is empty if the arm has no docs, or the task names none.
const (
	RetrievedAll  Retrieved = "all"
	RetrievedSome Retrieved = "some"
	RetrievedNone Retrieved = "none"
)

// Docs is the documentation that reached the model in one ticket.
type Docs struct {
	Passages []transcript.Passage `json:"passages,omitempty"`
	Relevant []string             `json:"relevant,omitempty"` // the ticket's references
}

// Missed lists the relevant references that no passage matched.
func (d Docs) Missed() []string {
	return slices.DeleteFunc(slices.Clone(d.Relevant), func(reference string) bool {
		return slices.ContainsFunc(d.Passages, func(p transcript.Passage) bool { return slices.Contains(p.Answers, reference) })
	})
}

// RetrievedIn judges a trial by the ticket that it failed, or else by all of them.
func RetrievedIn(tickets []Ticket, failed int) Retrieved {
	relevant, missed := 0, 0
	for _, ticket := range tickets {
		if ticket.Docs != nil && (failed == 0 || ticket.Number == failed) {
			relevant, missed = relevant+len(ticket.Docs.Relevant), missed+len(ticket.Docs.Missed())
		}
	}
	switch {
	case relevant == 0:
		return ""
	case missed == 0:
		return RetrievedAll
	case missed < relevant:
		return RetrievedSome
	}
	return RetrievedNone
}
