package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Amended says how the design changed after it was first recorded.
type Amended struct {
	First      string               `json:"first_recorded"` // a description of the original design
	Amendments []notebook.Amendment `json:"amendments"`
	Looks      int                  `json:"looks"` // if above 0, the comparisons are not a planned test
}

// AsPlanned is a comparison's verdict on the trials of the design before its first look.
type AsPlanned struct {
	Verdict   analysis.Verdict    `json:"verdict"`
	Direction *analysis.Direction `json:"direction"`
	Trials    int                 `json:"trials"`
}

// Looks counts the times that the experiment was extended, changed or regraded after results could be seen.
func (r Report) Looks() int {
	if r.Amended == nil {
		return 0
	}
	return r.Amended.Looks
}

// LooksAt counts all the further looks that a comparison allows for: the experiment's, and its earlier tries.
func (r Report) LooksAt(c Comparison) int { return r.Looks() + len(c.Earlier) }

func buildAmended(p notebook.Protocol) *Amended {
	if len(p.Amendments) == 0 {
		return nil
	}
	return &Amended{First: FirstRecorded(p.First), Amendments: p.Amendments, Looks: p.Looks()}
}

// FirstRecorded describes a plan's design in a sentence.
func FirstRecorded(plan notebook.Plan) string {
	e := plan.Experiment
	if e.Imported {
		return fmt.Sprintf("First imported %s: %s on %s, compared with %s.", render.Moment(plan.Recorded), render.Plural(len(e.Arms), "arm"), render.Plural(len(e.Tasks), "task"), e.Control)
	}
	compared, control := render.Plural(len(e.Arms), "arm"), e.Control
	if e.Changes != nil {
		compared, control = render.Plural(len(e.Changes.Each), "change"), "their absence"
	}
	return fmt.Sprintf("First recorded %s: a %s design of %s (%s on %s), compared with %s; effect %s, pass mark %s, budget %s.",
		render.Moment(plan.Recorded), e.Design.Kind, render.Plural(e.BlockCount()*len(e.Arms), "trial"), compared,
		render.Plural(len(e.Tasks), "task"), control, render.Score(cmp.Or(e.Design.Effect, analysis.DefaultEffect)),
		render.Number(e.Design.PassScore()), e.Budget.Describe())
}

// judgeAsPlanned adds to each comparison the verdict that the design before its first look gives.
func (r *Report) judgeAsPlanned(p notebook.Protocol, trials []*notebook.Trial, resources resourceReader) {
	if p.AsPlanned == nil || p.AsPlanned.Control != r.Control {
		return
	}
	results := notebook.Results{Plan: notebook.Plan{Experiment: *p.AsPlanned}, State: notebook.Finished, Earlier: map[string][]string{}}
	for _, c := range r.Comparisons {
		results.Earlier[c.Arm] = c.Earlier
	}
	if p.PlannedTrials != nil {
		results.Trials = slices.Clone(p.PlannedTrials)
		trials = checkAndSort(results.Trials)
		markPasses(trials, p.AsPlanned.Design)
	}
	then := Report{Effect: cmp.Or(p.AsPlanned.Design.Effect, analysis.DefaultEffect), Finished: true, Screened: r.Screened}
	if !p.AsPlanned.Imported && !p.AsPlanned.Design.IsSequential() {
		results.State = notebook.Interrupted
		trials, then.Finished = inPlannedBlocks(p, trials)
	}
	then.compare(results, trials, resources)
	if p.PlannedTrials != nil && (!then.Finished || then.Stopping != nil && !then.Stopping.Done) {
		return // trials added after a regrade have no grades under the planned checks
	}
	for _, c := range then.Comparisons {
		if i := slices.IndexFunc(r.Comparisons, func(now Comparison) bool { return now.Arm == c.Arm }); i >= 0 {
			r.Comparisons[i].AsPlanned = &AsPlanned{c.Verdict, c.Direction, c.ArmTrials + c.ControlTrials}
		}
	}
}

// inPlannedBlocks keeps the trials that a fixed design asked for before its first look, and says whether it has them all.
func inPlannedBlocks(p notebook.Protocol, trials []*notebook.Trial) (kept []*notebook.Trial, complete bool) {
	planned, blocks := *p.AsPlanned, p.AsPlanned.Blocks()
	if p.AtLook.State == notebook.OutOfBudget {
		blocks = blocks[:min(len(blocks), p.AtLook.Blocks)]
	}
	wanted := map[experiments.Block]bool{}
	for _, block := range blocks {
		wanted[block] = true
	}
	kept = lists.Filter(trials, func(t *notebook.Trial) bool {
		_, had := planned.Arm(t.Arm)
		return had && wanted[blockOf(t)]
	})
	return kept, len(kept) == len(blocks)*len(planned.Arms)
}

// unplanned is the warning that precedes the verdict of a comparison tried more than once.
func (r Report) unplanned(c Comparison) string {
	var text string
	if r.Looks() > 0 {
		text = fmt.Sprintf("Not a planned test: %s after results could be seen (%s)%s. ", r.whatChanged(), render.Plural(r.Looks(), "further look"),
			render.Shown(c.AsPlanned, func(p AsPlanned) string {
				return fmt.Sprintf("; as planned, on %s, the verdict is %s", render.Plural(p.Trials, "trial"), VerdictWords(p.Verdict, p.Direction))
			}, ""))
	}
	if len(c.Earlier) > 0 {
		text += fmt.Sprintf("Try %d at these two arms, after %s. ", len(c.Earlier)+1, render.Some(c.Earlier))
	}
	return text
}

func (r Report) whatChanged() string {
	looks := lists.Filter(r.Amended.Amendments, func(a notebook.Amendment) bool { return a.Look })
	switch regrades := len(lists.Filter(looks, func(a notebook.Amendment) bool { return a.Regrade })); {
	case r.Imported:
		return "trials were added or the control was changed"
	case regrades == len(looks):
		return "it was regraded"
	case regrades > 0:
		return "it was changed and regraded"
	}
	return "the design was changed"
}

// VerdictWords is a verdict with its direction, if it has one.
func VerdictWords(verdict analysis.Verdict, direction *analysis.Direction) string {
	return render.Words(verdict) + render.Shown(direction, func(d analysis.Direction) string { return " (" + string(d) + ")" }, "")
}

func (r Report) amendments() render.Section {
	if r.Amended == nil {
		return render.Section{}
	}
	s := render.Section{Title: "Amendments", Sentences: []string{r.Amended.First}, Table: AmendmentTable(r.Amended.Amendments, render.Brief)}
	s.Notes = []string{"For the first question, the digests and every change in full, run: nightlab notebook " + r.Experiment}
	return s
}

// AmendmentTable lists amendments, with their changes passed through shorten.
func AmendmentTable(amendments []notebook.Amendment, shorten func(string) string) render.Table {
	return render.Tabulate([]render.Field[notebook.Amendment]{
		render.ID("When", func(a notebook.Amendment) string { return render.Moment(a.Recorded) }),
		render.Figure("Scored by then", func(a notebook.Amendment) string { return fmt.Sprint(a.Scored) }),
		render.Text("Change", func(a notebook.Amendment) string { return shorten(strings.Join(a.Changes, "; ")) }),
		render.Text("A look", func(a notebook.Amendment) string { return map[bool]string{true: "yes", false: "no"}[a.Look] }),
	}, amendments)
}

// addingTrials says what it costs to follow a forecast.
func (r Report) addingTrials() string {
	return "Add trials in one go: each further look, under any name, halves the p that a finding needs. The forecast allows for one."
}

// allowedFor lists what the adjusted p corrects for. It is empty if there is nothing.
func (r Report) allowedFor() string {
	var parts []string
	if len(r.Comparisons) > 1 {
		parts = append(parts, "trying "+render.Plural(len(r.Comparisons), r.Subject()))
	}
	if r.Looks() > 0 {
		parts = append(parts, render.Plural(r.Looks(), "further look"))
	}
	if slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return len(c.Earlier) > 0 }) {
		parts = append(parts, "earlier tries at the same arms")
	}
	return strings.Join(parts, " and ")
}
