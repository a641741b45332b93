// Package report turns an experiment's results into one value, and writes views of it.
package report

import (
	"io"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Report is the whole analysis of an experiment. Unknown figures are nil, and empty lists are not.
type Report struct {
	Experiment  string         `json:"experiment"`
	Question    string         `json:"question"`
	Control     string         `json:"control"`
	State       notebook.State `json:"state"`
	Cause       string         `json:"cause,omitempty"` // why it halted, or which budget ran out
	Finished    bool           `json:"finished"`        // whether findings are possible
	Scripted    bool           `json:"scripted"`        // some trial used a scripted model
	Effect      float64        `json:"effect"`          // the smallest difference worth acting on
	Pass        *float64       `json:"pass_threshold"`  // the lowest score that passes; nil when an imported source said which trials did
	Imported    bool           `json:"imported,omitempty"`
	Planned     int            `json:"planned_trials"`
	Trials      int            `json:"trials"`           // ended, invalid ones included
	Stragglers  int            `json:"straggler_trials"` // ended after a gap in launch order or after a stop, so not compared
	Spent       *float64       `json:"spent_usd"`
	Saved       *float64       `json:"saved_by_forks_usd,omitempty"` // shared work that was paid for once
	Stopping    *Stopping      `json:"sequential,omitempty"`         // nil for a fixed design
	Screened    *Screened      `json:"screened,omitempty"`           // nil unless history left tasks out
	Amended     *Amended       `json:"amended,omitempty"`            // nil if the first plan still stands
	InvalidRule string         `json:"invalid_rule"`
	Arms        []Arm          `json:"arms"`
	Comparisons []Comparison   `json:"comparisons"`
	Tasks       []Task         `json:"tasks"`
	Unproven    []string       `json:"unproven_tasks,omitempty"` // no solution has been seen to pass their checks
	Invalid     []InvalidTrial `json:"invalid_trials"`
	Outdated    int            `json:"outdated_trials,omitempty"` // scored by an earlier release's grading rules

	Goal     experiments.Goal     `json:"goal,omitempty"`
	CostUnit experiments.CostUnit `json:"cost_unit,omitempty"` // what the verdicts on cost are about
	Winner   *Winner              `json:"winner,omitempty"`
	Across   []GainDifference     `json:"across,omitempty"`

	// In an experiment of changes, Arms are the two sides of the mirrored pairs, and each comparison is of one change.
	Changes      []Change      `json:"changes,omitempty"`
	Ablated      string        `json:"ablated,omitempty"` // the file whose sections they are
	Interactions []Interaction `json:"interactions,omitempty"`
	BestSet      *BestSet      `json:"best_set,omitempty"` // nil until it is finished

	Toolbox []ItemUse `json:"toolbox,omitempty"` // by arm, then item

	Discriminators []analysis.Discriminator `json:"discriminators"` // by p
}

// ScoreCounts counts trials by result, and gives the mean of those that have a score.
type ScoreCounts struct {
	Trials  int      `json:"trials"`  // the sum of the next four
	Passed  int      `json:"passed"`  // see Report.Pass
	Partial int      `json:"partial"` // scored above 0 without passing
	Failed  int      `json:"failed"`  // scored 0
	Invalid int      `json:"invalid"`
	Mean    *float64 `json:"mean"` // every task weighs the same
}

// Scored is the number of trials behind the mean.
func (t ScoreCounts) Scored() int { return t.Trials - t.Invalid }

// Arm sums up all of an arm's ended trials, compared or not.
type Arm struct {
	Name string `json:"name"`
	ScoreCounts
	Tasks        int                        `json:"tasks"`         // with a score
	Interval     *analysis.Interval         `json:"interval"`      // for these tasks
	IntervalLike *analysis.Interval         `json:"interval_like"` // for tasks like these
	PassK        []analysis.PassK           `json:"pass_k"`        // from k = 1; empty unless the design is fixed
	Outcomes     map[transcript.Outcome]int `json:"outcomes"`
	Use          Resources[float64]         `json:"mean_use"`          // per scored trial
	PassRate     *float64                   `json:"pass_rate"`         // every task weighs the same
	CostPerPass  *float64                   `json:"cost_per_pass_usd"` // nil without a pass, or a known cost
	Scripted     bool                       `json:"scripted"`
	Conduct      Conduct                    `json:"conduct"`
	Rules        []Occurrence               `json:"rules_fired"`
	Retrieval    []Retrieval                `json:"retrieval,omitempty"`
	Flags        []Occurrence               `json:"flags"`
	Under        string                     `json:"under,omitempty"` // the entry of "across" that it ran under

	repeats bool // it runs another arm's settings again
}

// Resources holds one figure for each thing that trials use up.
type Resources[Figure any] struct {
	Cost    *Figure `json:"cost_usd"`
	Seconds *Figure `json:"seconds"`
	Turns   *Figure `json:"turns"`
	Calls   *Figure `json:"calls"`
}

// Comparison is one arm against the control. Its own interval and p-values are for these tasks.
type Comparison struct {
	Arm           string                    `json:"arm"`
	Control       string                    `json:"control"`
	Difference    *float64                  `json:"difference"` // nil without a shared task
	analysis.Test                           // for these tasks
	Bounds        analysis.Interval         `json:"bounds"` // as in analysis.Comparison
	Verdict       analysis.Verdict          `json:"verdict"`
	Direction     *analysis.Direction       `json:"direction"`
	Flags         []analysis.Flag           `json:"flags"`
	Settle        analysis.Remedy           `json:"to_settle"`
	InvalidAsZero Rescored                  `json:"if_invalid_scored_zero"`
	FlaggedAsZero *FlaggedAsZero            `json:"if_flagged_scored_zero,omitempty"` // nil if no flagged trial scored above 0
	Like          *analysis.Test            `json:"like"`                             // for tasks like these; nil in a sequential design
	Paired        bool                      `json:"paired,omitempty"`                 // its blocks were forked, and are analysed as pairs
	Sequential    *SequentialTest           `json:"sequential,omitempty"`             // nil for a fixed design
	AsPlanned     *AsPlanned                `json:"as_planned,omitempty"`             // set after a look, if the plan had this comparison
	Tasks         int                       `json:"tasks"`
	Earlier       []string                  `json:"earlier_tries,omitempty"` // experiments that compared the same two arms before; each is a look
	Suites        int                       `json:"suites,omitempty"`        // that Like takes as its units, in place of tasks
	Missing       *Missing                  `json:"missing_rows,omitempty"`
	ArmTrials     int                       `json:"arm_trials"`
	ControlTrials int                       `json:"control_trials"`
	InvalidBlocks int                       `json:"invalid_blocks"`         // left out
	ApartBlocks   int                       `json:"blocks_apart,omitempty"` // whose two trials did not run side by side
	UnsharedTasks []string                  `json:"unshared_tasks"`         // left out
	Ratios        Resources[analysis.Ratio] `json:"ratios"`
	Delivery      []Delivery                `json:"delivery"`
	ServedApart   []notebook.Served         `json:"served_apart,omitempty"` // the models that answered, if requests for one model were served by several
	Untested      bool                      `json:"untested"`               // nothing that sets the two arms apart ever took effect
	Diffs         *Overlap                  `json:"diffs"`
	Cost          *analysis.CostComparison  `json:"cost,omitempty"`    // nil unless the design asks for a verdict on cost, and there is a ratio
	Saving        *Saving                   `json:"cheaper,omitempty"` // nil unless the goal is cheaper arms
	Decision      Decision                  `json:"decision"`
}

// Rescored is a comparison's verdict with some trials scored in another way.
type Rescored struct {
	Verdict   analysis.Verdict    `json:"verdict"`
	Direction *analysis.Direction `json:"direction"`
	Changes   bool                `json:"changes"`
}

// FlaggedAsZero is a comparison with every flagged trial scored 0.
type FlaggedAsZero struct {
	Rescored
	Difference *float64 `json:"difference"`
}

// Task holds one cell for each arm, in the order of Report.Arms.
type Task struct {
	Name string `json:"name"`
	Arms []Cell `json:"arms"`

	Solutions *int `json:"distinct_solutions"` // distinct diffs that passed, over all arms
}

// Cell sums up one arm on one task.
type Cell struct {
	Arm string `json:"arm"`
	ScoreCounts
}

// InvalidTrial is a trial without a score.
type InvalidTrial struct {
	ID    string `json:"id"`
	Cause string `json:"cause"`
}

const invalidRule = "An invalid trial has no score: it is in no mean, and its block (the same task and attempt) " +
	"is left out of its arm's comparison. A verdict must survive scoring invalid trials 0 or 1."

// when returns the value if it is known, else nil.
func when[Value any](value *Value, known bool) *Value {
	if known {
		return value
	}
	return nil
}

// Write writes the report: in words its summary, as JSON all of it, and as CSV one row per arm.
func (r Report) Write(w io.Writer, format render.Format) error {
	if format == render.Comment {
		return r.writeComment(w)
	}
	return render.Write(w, format, r, r.short, r.csvFields(), r.armRows())
}

// WriteFull is Write with every table after the summary.
func (r Report) WriteFull(w io.Writer, format render.Format) error {
	return render.Write(w, format, r, r.Document, r.csvFields(), r.armRows())
}

func (r Report) short() render.Document {
	summary := r.summary()
	if r.Trials > 0 {
		summary.Notes = append(summary.Notes, "For every table, run: nightlab report "+r.Experiment+" --full")
	}
	return render.Document{Title: r.title(), Sections: []render.Section{summary}}
}

// Document puts the whole report into words and tables.
func (r Report) Document() render.Document {
	d := render.Document{Title: r.title(), Sections: []render.Section{r.summary()}}
	if r.Trials > 0 {
		tables := []render.Section{
			r.scores(), r.differences(), r.brokenAndFixed(), r.amendments(), r.sequentialTests(), r.passes(), r.endings(), r.invalid(), r.flags(), r.conduct(), r.faults(), r.discriminators(),
			r.firings(), r.deliveries(), r.toolbox(), r.retrieval(), r.overlaps(), r.resources(), r.ratios(), r.byTask(),
		}
		if r.Changes != nil { // the two sides of the pairs differ only by chance, so most tables by arm would say nothing
			tables = []render.Section{
				r.differences(), r.brokenAndFixed(), r.amendments(), r.sequentialTests(), r.endings(), r.invalid(), r.flags(), r.faults(), r.discriminators(),
				r.firings(), r.deliveries(), r.toolbox(), r.ratios(), r.byTask(),
			}
		}
		d.Sections = append(d.Sections, lists.Filter(tables, func(s render.Section) bool { return len(s.Table.Rows) > 0 })...)
	}
	return d
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func unlessZero(n int) string { return render.Shown(when(&n, n > 0), strconv.Itoa, "") }

func meanOf[Item any](items []Item, read func(Item) (value float64, known bool)) *float64 {
	sum, n := 0.0, 0
	for _, item := range items {
		if value, known := read(item); known {
			sum, n = sum+value, n+1
		}
	}
	return when(new(sum/float64(n)), n > 0)
}
