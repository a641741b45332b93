// Package retrieval says how well an arm's search finds the passages that tasks name as relevant.
package retrieval

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/tasklist"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Result is the measure of one arm's search.
type Result struct {
	Arm        string   `json:"arm"`
	Search     string   `json:"search"` // the arm's own
	K          int      `json:"k"`
	Scripted   bool     `json:"scripted"` // the pass rates are a scripted model's
	Searches   []Search `json:"searches"`
	Tickets    []Ticket `json:"tickets"`          // those most worth running first
	Unlabelled []string `json:"unlabelled_tasks"` // they name nothing as relevant
}

// Search is the measure of one way to search, with 95% intervals.
type Search struct {
	Search         string            `json:"search"`
	Recall         float64           `json:"recall"`
	RecallInterval analysis.Interval `json:"recall_interval"`
	MRR            float64           `json:"mrr"`
	MRRInterval    analysis.Interval `json:"mrr_interval"`
}

// Ticket is one query, beside its task's history without docs.
type Ticket struct {
	Task   string         `json:"task"`
	Ticket int            `json:"ticket"`
	Ranks  map[string]int `json:"ranks"` // of the first relevant passage, by search; 0 if not found
	tasklist.Figures
}

var (
	searches = []string{"lexical", "dense", "hybrid"}
	// A floor task can still gain from docs, and a ceiling task cannot.
	worthRunning = []analysis.Label{analysis.InformativeTask, analysis.TooFewRuns, analysis.FloorTask, analysis.CeilingTask}
)

// Build measures ranked tickets, of which there is one at least. A k of 0 is the arm's own.
func Build(experiment experiments.Experiment, arm experiments.Arm, k int, tickets []Ticket, history notebook.History) Result {
	r := Result{
		Arm: arm.Name, Search: arm.Docs.Search, K: cmp.Or(k, arm.Docs.K), Scripted: arm.Model.API == experiments.Scripted,
		Tickets: slices.Clone(tickets), Unlabelled: []string{},
	}
	figures := map[string]tasklist.Figures{}
	for _, task := range experiment.Tasks {
		if !task.NamesRelevant() {
			r.Unlabelled = append(r.Unlabelled, task.Name)
		}
		figures[task.Name] = tasklist.FiguresOf(lists.Filter(history.Closest(task, arm), func(t notebook.PastTrial) bool { return t.ArmPlan.Docs == nil }))
	}
	for i, ticket := range r.Tickets {
		r.Tickets[i].Figures = figures[ticket.Task]
	}
	slices.SortStableFunc(r.Tickets, func(a, b Ticket) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worthRunning, a.Label), slices.Index(worthRunning, b.Label)),
			cmp.Compare(cmp.Or(a.Ranks[r.Search], math.MaxInt), cmp.Or(b.Ranks[r.Search], math.MaxInt)),
		)
	})
	for _, search := range searches {
		if _, ran := tickets[0].Ranks[search]; ran {
			ranks := lists.Map(tickets, func(t Ticket) int { return t.Ranks[search] })
			recall, mrr := analysis.RecallAt(r.K, ranks), analysis.MRR(ranks)
			r.Searches = append(r.Searches, Search{search, recall.Mean, recall.Interval, mrr.Mean, mrr.Interval})
		}
	}
	return r
}
