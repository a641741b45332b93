package retrieval

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the result. As CSV it has one row per ticket.
func (r Result) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.document, append([]view.Field[Ticket]{
		view.Text("task", func(t Ticket) string { return t.Task }),
		view.Figure("ticket", func(t Ticket) string { return strconv.Itoa(t.Ticket) }),
		view.Text("label", func(t Ticket) string { return string(t.Label) }),
		view.Figure("trials", func(t Ticket) string { return strconv.Itoa(t.Trials) }),
		view.Figure("pass_rate", func(t Ticket) string { return view.Optional(t.PassRate) }),
	}, r.ranks("%s_rank", "")...), r.Tickets)
}

func (r Result) ranks(title, notFound string) []view.Field[Ticket] {
	return lists.Map(r.Searches, func(s Search) view.Field[Ticket] {
		return view.Figure(fmt.Sprintf(title, s.Search), func(t Ticket) string {
			if t.Ranks[s.Search] == 0 {
				return notFound
			}
			return strconv.Itoa(t.Ranks[s.Search])
		})
	})
}

func (r Result) document() view.Document {
	return view.Document{Title: "Retrieval for the arm " + r.Arm, Sections: []view.Section{r.summary(), r.byTicket()}}
}

func (r Result) summary() view.Section {
	found := lists.Filter(r.Tickets, func(t Ticket) bool { return t.Ranks[r.Search] > 0 && t.Ranks[r.Search] <= r.K })
	s := view.Section{
		Sentences: []string{fmt.Sprintf("Its %s search puts a relevant passage in the first %d for %d of %s.", r.Search, r.K, len(found), view.Plural(len(r.Tickets), "ticket"))},
		Table: view.Tabulate([]view.Field[Search]{
			view.Text("Search", func(s Search) string { return s.Search }),
			view.Figure(fmt.Sprintf("Recall@%d", r.K), func(s Search) string { return view.Score(s.Recall) }),
			view.Figure("95% interval", func(s Search) string { return view.ScoreRange(s.RecallInterval) }),
			view.Figure("MRR", func(s Search) string { return view.Score(s.MRR) }),
			view.Figure("95% interval", func(s Search) string { return view.ScoreRange(s.MRRInterval) }),
		}, r.Searches),
		Notes: []string{"The query is the ticket. MRR is the mean of 1 / rank. The intervals are for tickets like these."},
	}
	if len(r.Searches) == 1 {
		s.Notes = append(s.Notes, `To measure dense and hybrid search too, add "embeddings:" to the arm's docs.`)
	}
	if len(r.Unlabelled) > 0 {
		s.Notes = append(s.Notes, "Left out, since they name nothing as relevant: "+view.Some(r.Unlabelled)+".")
	}
	return s
}

func (r Result) byTicket() view.Section {
	s := view.Section{Title: "Tasks, those most worth running first", Table: view.Tabulate(slices.Concat([]view.Field[Ticket]{
		view.Text("Task", func(t Ticket) string { return t.Task }),
		view.Figure("Ticket", func(t Ticket) string { return strconv.Itoa(t.Ticket) }),
		view.Text("Label", func(t Ticket) string { return string(t.Label) }),
		view.Figure("Passed", func(t Ticket) string { return view.OutOf(t.Passed, t.Trials) }),
	}, r.ranks("Rank, %s", "not found")), r.Tickets), Notes: []string{
		"Pick tasks by label first and rank second: docs cannot help a task that is passed without them. Labels count the lab's trials that had no docs.",
	}}
	if r.Scripted {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return s
}
