package web

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const trialsPerPage = 100

// trouble is a way for a trial to go wrong.
type trouble struct {
	key, label string
	has        func(notebook.Trial) bool
}

var troubles = []trouble{
	{"invalid", "Invalid", func(t notebook.Trial) bool { return report.IsInvalid(&t) }},
	{"cut-short", "Cut short", func(t notebook.Trial) bool { return !report.IsInvalid(&t) && t.Outcome != transcript.Finished }},
	{"flagged", "Flagged", func(t notebook.Trial) bool { return len(t.Flags) > 0 }},
}

type trialsBody struct {
	Section section
	Pager   pager
}

func (b *builder) trials(at address) (page[trialsBody], error) {
	p := page[trialsBody]{Title: "Trials", Trail: []link{b.reportLink(at.experiment)}}
	results, err := b.resultsOf(at.experiment)
	if err != nil {
		return p, err
	}
	if results.Trials = b.trialsOn(at.experiment, at.task); at.arm != "" {
		results.Trials = lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Arm == at.arm })
	}
	if at.only != "" {
		i := slices.IndexFunc(troubles, func(t trouble) bool { return t.key == at.only })
		if i < 0 {
			return p, badinput.Errorf("there is no list of %q trials", at.only)
		}
		p.Title, results.Trials = troubles[i].label+" trials", lists.Filter(results.Trials, troubles[i].has)
	}
	if at.arm != "" {
		p.Title += " of " + at.arm
	}
	if at.task != "" {
		p.Title += " on " + at.task
	}
	list := report.TrialsDocument(results).Sections[0]
	list.Table.Rows, p.Body.Pager = paginate(b, at, list.Table.Rows, trialsPerPage)
	p.Body.Section = b.section(list)
	return p, nil
}
