package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Amended says how the design changed after it was first recorded.
type Amended struct {
	First      string               `json:"first_recorded"` // the design then, in words
	Amendments []notebook.Amendment `json:"amendments"`
	Looks      int                  `json:"looks"` // above 0, the comparisons are no planned test
}

// AsPlanned is a comparison's verdict on the trials of the design before its first look.
type AsPlanned struct {
	Verdict   analysis.Verdict    `json:"verdict"`
	Direction *analysis.Direction `json:"direction"`
	Trials    int                 `json:"trials"`
}

// Looks counts the times that the design was extended or re-aimed after results could be seen.
func (r Report) Looks() int {
	if r.Amended == nil {
		return 0
	}
	return r.Amended.Looks
}

func buildAmended(p notebook.Protocol) *Amended {
	if len(p.Amendments) == 0 {
		return nil
	}
	return &Amended{First: FirstRecorded(p.First), Amendments: p.Amendments, Looks: p.Looks()}
}

// FirstRecorded describes a plan's design in a sentence.
func FirstRecorded(plan notebook.Plan) string {
	e := plan.Experiment
	return fmt.Sprintf("First recorded %s: a %s design of %s (%s on %s), compared with %s; effect %s, pass mark %s, budget %s.",
		view.Moment(plan.Recorded), e.Design.Kind, view.Plural(e.BlockCount()*len(e.Arms), "trial"), view.Plural(len(e.Arms), "arm"),
		view.Plural(len(e.Tasks), "task"), e.Control, view.Score(cmp.Or(e.Design.Effect, analysis.DefaultEffect)),
		view.Number(e.Design.PassScore()), e.Budget.Words())
}

// judgeAsPlanned gives each comparison that was planned the verdict of that plan, by today's grades.
func (r *Report) judgeAsPlanned(p notebook.Protocol, trials []*notebook.Trial, meter meter) {
	if p.AsPlanned == nil || p.AsPlanned.Control != r.Control {
		return
	}
	planned, blocks := *p.AsPlanned, p.AsPlanned.Blocks()
	if p.AtLook.State == notebook.OutOfBudget {
		blocks = blocks[:min(len(blocks), p.AtLook.Blocks)]
	}
	wanted := map[experiments.Block]bool{}
	for _, block := range blocks {
		wanted[block] = true
	}
	trials = lists.Filter(trials, func(t *notebook.Trial) bool {
		_, had := planned.Arm(t.Arm)
		return had && wanted[blockOf(t)]
	})
	design := analysis.Design{Effect: planned.Design.Effect, Finished: len(trials) == len(blocks)*len(planned.Arms)}
	for _, then := range buildComparisons(planned, inLaunchOrder(planned, notebook.Interrupted, trials), design, nil, meter) {
		if i := slices.IndexFunc(r.Comparisons, func(c Comparison) bool { return c.Arm == then.Arm }); i >= 0 {
			r.Comparisons[i].AsPlanned = &AsPlanned{then.Verdict, then.Direction, then.ArmTrials + then.ControlTrials}
		}
	}
}

// unplanned goes before a verdict whose design was changed with results in view.
func (r Report) unplanned(c Comparison) string {
	if r.Looks() == 0 {
		return ""
	}
	planned := view.Shown(c.AsPlanned, func(p AsPlanned) string {
		return fmt.Sprintf("as planned, on %s, the verdict is %s", view.Plural(p.Trials, "trial"), VerdictWords(p.Verdict, p.Direction))
	}, "this comparison was not in the plan")
	return fmt.Sprintf("Not a planned test: the design was changed after results could be seen (%s); %s. ",
		view.Plural(r.Looks(), "further look"), planned)
}

// VerdictWords is a verdict with its direction, if it has one.
func VerdictWords(verdict analysis.Verdict, direction *analysis.Direction) string {
	return view.Words(verdict) + view.Shown(direction, func(d analysis.Direction) string { return " (" + string(d) + ")" }, "")
}

func (r Report) amendments() view.Section {
	if r.Amended == nil {
		return view.Section{}
	}
	s := view.Section{Title: "Amendments", Sentences: []string{r.Amended.First}, Table: AmendmentTable(r.Amended.Amendments, view.Brief)}
	s.Notes = []string{"For the first question, the digests and every change in full, run: nightlab notebook " + r.Experiment}
	return s
}

// AmendmentTable lists amendments, with their changes passed through shorten.
func AmendmentTable(amendments []notebook.Amendment, shorten func(string) string) view.Table {
	return view.Tabulate([]view.Field[notebook.Amendment]{
		view.ID("When", func(a notebook.Amendment) string { return view.Moment(a.Recorded) }),
		view.Figure("Scored by then", func(a notebook.Amendment) string { return fmt.Sprint(a.Scored) }),
		view.Text("Change", func(a notebook.Amendment) string { return shorten(strings.Join(a.Changes, "; ")) }),
		view.Text("A look", func(a notebook.Amendment) string { return map[bool]string{true: "yes", false: "no"}[a.Look] }),
	}, amendments)
}

// addingTrials says what it costs to follow a forecast.
func (r Report) addingTrials() string {
	if r.Imported {
		return "If you add trials, add them in one go: each further look makes a false finding likelier."
	}
	return "If you add trials, add them in one go: each extension is a further look, and halves the p that a finding needs. The forecast allows for one."
}

// allowedFor says what sets the adjusted p apart from p, if anything does.
func (r Report) allowedFor() string {
	var parts []string
	if len(r.Comparisons) > 1 {
		parts = append(parts, fmt.Sprintf("trying %d arms", len(r.Comparisons)))
	}
	if r.Looks() > 0 {
		parts = append(parts, view.Plural(r.Looks(), "further look"))
	}
	return strings.Join(parts, " and ")
}
