package report

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// markPasses decides for each scored trial that does not say whether it passed.
// It gives the threshold back, unless some trial did say.
func markPasses(trials []*notebook.Trial, design experiments.Design) *float64 {
	threshold, said := design.PassScore(), false
	for _, t := range lists.Filter(trials, isScored) {
		passed := t.Reaches(threshold)
		t.Passed = cmp.Or(t.Passed, &passed)
		said = said || *t.Passed != passed
	}
	return when(&threshold, !said)
}

func (r Report) passRule() string {
	switch {
	case r.Pass == nil:
		return "Passed is as the imported results said; of the rest, failed scored 0 and partial more."
	case *r.Pass < 1:
		return fmt.Sprintf("Passed scored %s or more, failed 0 and partial in between.", view.Number(*r.Pass))
	}
	return "Passed scored 1, failed 0 and partial in between."
}

func buildPassK(design experiments.Design, tasks []Task, arm int) []analysis.PassK {
	if design.Kind != experiments.Fixed {
		return []analysis.PassK{}
	}
	return analysis.PassKs(lists.Map(tasks, func(t Task) analysis.Passes {
		return analysis.Passes{Trials: t.Arms[arm].Scored(), Passed: t.Arms[arm].Passed}
	}))
}

// shownK is the largest k for which every scored arm has enough trials on most of its tasks.
func (r Report) shownK() int {
	shown := 0
	for _, arm := range r.Arms {
		k := len(lists.Filter(arm.PassK, func(p analysis.PassK) bool { return 2*p.Tasks > arm.Tasks }))
		if shown == 0 || 0 < k && k < shown {
			shown = k
		}
	}
	return shown
}

func anyPass(p analysis.PassK) float64 { return p.Any }
func allPass(p analysis.PassK) float64 { return p.All }

func (a Arm) passK(k int, read func(analysis.PassK) float64, format func(float64) string) string {
	if len(a.PassK) == 0 {
		return ""
	}
	return format(read(a.PassK[k-1]))
}

func (r Report) passes() view.Section {
	k := r.shownK()
	if k < 2 {
		return view.Section{}
	}
	return view.Section{Title: "Repeated attempts", Table: view.Tabulate([]view.Field[Arm]{
		armName,
		view.Figure("pass@1", func(a Arm) string { return a.passK(1, anyPass, view.Score) }),
		view.Figure(fmt.Sprint("pass@", k), func(a Arm) string { return a.passK(k, anyPass, view.Score) }),
		view.Figure(fmt.Sprint("pass^", k), func(a Arm) string { return a.passK(k, allPass, view.Score) }),
		view.Figure("Tasks", func(a Arm) string { return strconv.Itoa(a.PassK[k-1].Tasks) }),
	}, lists.Filter(r.Arms, func(a Arm) bool { return len(a.PassK) > 0 })), Notes: []string{fmt.Sprintf(
		"pass@%d is the chance that at least one of %[1]d attempts passes, and pass^%[1]d that all do, "+
			"on the tasks with that many scored trials. --format json has every k.", k)}}
}
