package report

import (
	"fmt"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Retrieval counts an arm's scored trials that got the same amount of the relevant docs.
type Retrieval struct {
	Retrieved notebook.Retrieved `json:"retrieved"`
	Passed    int                `json:"passed"`
	Failed    int                `json:"failed"` // did not pass
}

var retrievedWords = map[notebook.Retrieved]string{
	notebook.RetrievedAll: "retrieved", notebook.RetrievedSome: "partly retrieved", notebook.RetrievedNone: "not retrieved",
}

func buildRetrieval(scored []*notebook.Trial) (rows []Retrieval) {
	byAmount := lists.GroupBy(scored, func(t *notebook.Trial) notebook.Retrieved { return t.Retrieved })
	for _, amount := range []notebook.Retrieved{notebook.RetrievedAll, notebook.RetrievedSome, notebook.RetrievedNone} {
		if tally := count(byAmount[amount]); tally.Trials > 0 {
			rows = append(rows, Retrieval{Retrieved: amount, Passed: tally.Passed, Failed: tally.Trials - tally.Passed})
		}
	}
	return rows
}

func (r Report) retrieval() view.Section {
	type row struct {
		Retrieval
		arm string
	}
	s := view.Section{Title: "Were the right docs retrieved?", Notes: []string{
		"Retrieved means that all that the task names as relevant reached the model: in the ticket that failed, if one did. Tasks and failed tickets that name nothing are left out.",
		"Better search can mend only the failures that were not retrieved. The rows hold different tasks, so their pass rates are no comparison.",
	}}
	var rows []row
	for _, arm := range r.Arms {
		failed := map[notebook.Retrieved]int{}
		for _, one := range arm.Retrieval {
			rows, failed[one.Retrieved] = append(rows, row{one, arm.Name}), one.Failed
		}
		anyway, missed := failed[notebook.RetrievedAll], failed[notebook.RetrievedSome]+failed[notebook.RetrievedNone]
		if anyway+missed > 0 {
			s.Sentences = append(s.Sentences, fmt.Sprintf("%s failed %s with relevant docs to find: %d not retrieved in full, %d retrieved and failed anyway.",
				arm.Name, view.Plural(anyway+missed, "trial"), missed, anyway))
		}
	}
	s.Table = view.Tabulate([]view.Field[row]{
		view.Text("Arm", func(d row) string { return d.arm }),
		view.Text("Relevant docs", func(d row) string { return retrievedWords[d.Retrieved] }),
		view.Figure("Passed", func(d row) string { return strconv.Itoa(d.Passed) }),
		view.Figure("Failed", func(d row) string { return strconv.Itoa(d.Failed) }),
	}, rows)
	return s
}
