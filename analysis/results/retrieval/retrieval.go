// Package retrieval says how well an arm's search finds the passages that tasks name as relevant.
package retrieval

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/tasklist"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Result says how well one arm's search does.
type Result struct {
	Arm        string   `json:"arm"`
	Search     string   `json:"search"` // the arm's own
	K          int      `json:"k"`
	Scripted   bool     `json:"scripted"` // the pass rates are a scripted model's
	Searches   []Search `json:"searches"`
	Tickets    []Ticket `json:"tickets"`          // those most worth running first
	Unlabelled []string `json:"unlabelled_tasks"` // they name nothing as relevant
}

// Search holds the scores of one search method, with 95% intervals.
type Search struct {
	Search         string            `json:"search"`
	Recall         float64           `json:"recall"`
	RecallInterval analysis.Interval `json:"recall_interval"`
	MRR            float64           `json:"mrr"`
	MRRInterval    analysis.Interval `json:"mrr_interval"`
}

// Ticket is one query, with the results that its task has had without docs.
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

// Build scores the ranks of at least one ticket. If k is 0, it uses the arm's own.
func Build(experiment experiments.Experiment, arm experiments.Arm, k int, tickets []Ticket, history pooling.History) Result {
	r := Result{
		Arm: arm.Name, Search: arm.Docs.Search, K: cmp.Or(k, arm.Docs.K), Scripted: arm.Model.API == experiments.Scripted,
		Tickets: slices.Clone(tickets), Unlabelled: []string{},
	}
	figures := map[string]tasklist.Figures{}
	for _, task := range experiment.Tasks {
		if !task.HasRelevant() {
			r.Unlabelled = append(r.Unlabelled, task.Name)
		}
		figures[task.Name] = tasklist.FiguresOf(lists.Filter(history.Closest(task, arm), func(t pooling.PastTrial) bool { return t.ArmPlan.Docs == nil }))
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

// Write writes the result. As CSV it has one row per ticket.
func (r Result) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, r, r.document, append([]render.Field[Ticket]{
		render.Text("task", func(t Ticket) string { return t.Task }),
		render.Figure("ticket", func(t Ticket) string { return strconv.Itoa(t.Ticket) }),
		render.Text("label", func(t Ticket) string { return string(t.Label) }),
		render.Figure("trials", func(t Ticket) string { return strconv.Itoa(t.Trials) }),
		render.Figure("pass_rate", func(t Ticket) string { return render.Optional(t.PassRate) }),
	}, r.ranks("%s_rank", "")...), r.Tickets)
}

func (r Result) ranks(title, notFound string) []render.Field[Ticket] {
	return lists.Map(r.Searches, func(s Search) render.Field[Ticket] {
		return render.Figure(fmt.Sprintf(title, s.Search), func(t Ticket) string {
			if t.Ranks[s.Search] == 0 {
				return notFound
			}
			return strconv.Itoa(t.Ranks[s.Search])
		})
	})
}

func (r Result) document() render.Document {
	return render.Document{Title: "Retrieval for the arm " + r.Arm, Sections: []render.Section{r.summary(), r.byTicket()}}
}

func (r Result) summary() render.Section {
	found := lists.Filter(r.Tickets, func(t Ticket) bool { return t.Ranks[r.Search] > 0 && t.Ranks[r.Search] <= r.K })
	s := render.Section{
		Sentences: []string{fmt.Sprintf("Its %s search puts a relevant passage in the first %d for %d of %s.", r.Search, r.K, len(found), render.Plural(len(r.Tickets), "ticket"))},
		Table: render.Tabulate([]render.Field[Search]{
			render.Text("Search", func(s Search) string { return s.Search }),
			render.Figure(fmt.Sprintf("Recall@%d", r.K), func(s Search) string { return render.Score(s.Recall) }),
			render.Figure("95% interval", func(s Search) string { return render.ScoreRange(s.RecallInterval) }),
			render.Figure("MRR", func(s Search) string { return render.Score(s.MRR) }),
			render.Figure("95% interval", func(s Search) string { return render.ScoreRange(s.MRRInterval) }),
		}, r.Searches),
		Notes: []string{"The query is the ticket. MRR is the mean of 1 / rank. The intervals are for tickets like these."},
	}
	if len(r.Searches) == 1 {
		s.Notes = append(s.Notes, `To measure dense and hybrid search too, add "embeddings:" to the arm's docs.`)
	}
	if len(r.Unlabelled) > 0 {
		s.Notes = append(s.Notes, "Left out, since they name nothing as relevant: "+render.Some(r.Unlabelled)+".")
	}
	return s
}

func (r Result) byTicket() render.Section {
	return render.Section{Title: "Tasks, those most worth running first", Table: render.Tabulate(slices.Concat([]render.Field[Ticket]{
		render.Text("Task", func(t Ticket) string { return t.Task }),
		render.Figure("Ticket", func(t Ticket) string { return strconv.Itoa(t.Ticket) }),
		render.Text("Label", func(t Ticket) string { return string(t.Label) }),
		render.Figure("Passed", func(t Ticket) string { return render.OutOf(t.Passed, t.Trials) }),
	}, r.ranks("Rank, %s", "not found")), r.Tickets), Notes: []string{
		"Pick tasks by label first and rank second: docs cannot help a task that is passed without them. Labels count the lab's trials that had no docs.",
	}, Scripted: r.Scripted}
}
