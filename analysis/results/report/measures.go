package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Conduct is what an arm's agent did: means over the scored trials that have each figure.
type Conduct struct {
	Means map[string]*float64 `json:"-"` // by the key of each measure that has a Title; in JSON these come first, as fields

	FilesChanged *float64 `json:"files_changed"`
	LinesAdded   *float64 `json:"lines_added"`
	LinesRemoved *float64 `json:"lines_removed"`
	NeverEdited  int      `json:"never_edited"`  // trials
	FormatFaults int      `json:"format_faults"` // in all

	FaultsRecovered transcript.Faults `json:"faults_recovered,omitempty"`
	FaultsCorrected transcript.Faults `json:"faults_corrected,omitempty"`
	Trimmed         int               `json:"trimmed,omitempty"` // trials that lost history to a full context
}

// averaged lists the measures whose means the report shows.
var averaged = lists.Filter(transcript.Stored, func(m *transcript.Measure) bool { return m.Title != "" })

// conductFields is Conduct without its JSON methods.
type conductFields Conduct

// MarshalJSON writes the means in the order of the table of measures, and then the other fields.
func (c Conduct) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for _, m := range averaged {
		mean, err := json.Marshal(c.Means[m.Key()])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%q:%s,", m.Key(), mean)
	}
	rest, err := json.Marshal(conductFields(c))
	return append(text, bytes.TrimPrefix(rest, []byte("{"))...), err
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Conduct) UnmarshalJSON(text []byte) error {
	c.Means = map[string]*float64{}
	for _, m := range averaged {
		mean := gjson.GetBytes(text, m.Key())
		c.Means[m.Key()] = when(&mean.Num, mean.Type == gjson.Number)
	}
	return json.Unmarshal(text, (*conductFields)(c))
}

func buildConduct(scored []*notebook.Trial) Conduct {
	c := Conduct{Means: map[string]*float64{}}
	for _, m := range averaged {
		c.Means[m.Key()] = meanOf(scored, func(t *notebook.Trial) (float64, bool) { return m.Of(&t.Measures) })
	}
	var diffs []*flags.Diff
	for _, t := range scored {
		c.FormatFaults += t.FormatFaults
		c.FaultsRecovered, c.FaultsCorrected = c.FaultsRecovered.Plus(t.FaultsRecovered), c.FaultsCorrected.Plus(t.FaultsCorrected)
		c.Trimmed += oneIf(t.ContextTrims > 0)
		c.NeverEdited += oneIf(t.Edits != nil && *t.Edits == 0)
		if t.Diff != nil {
			diffs = append(diffs, t.Diff)
		}
	}
	c.FilesChanged = meanOf(diffs, func(d *flags.Diff) (float64, bool) { return float64(d.Files), true })
	c.LinesAdded = meanOf(diffs, func(d *flags.Diff) (float64, bool) { return float64(d.Added), true })
	c.LinesRemoved = meanOf(diffs, func(d *flags.Diff) (float64, bool) { return float64(d.Removed), true })
	return c
}

var meanFormats = map[transcript.Unit]func(float64) string{
	transcript.UnitCount:   render.Tenths,
	transcript.UnitShare:   render.Percent,
	transcript.UnitBool:    render.Percent,
	transcript.UnitSeconds: render.Duration,
	transcript.UnitDollars: func(amount float64) string { return render.Dollars(&amount) },
}

func (r Report) conduct() render.Section {
	fields := []render.Field[Arm]{armName}
	for _, m := range averaged {
		fields = append(fields, render.Figure(m.Title, func(a Arm) string { return render.Shown(a.Conduct.Means[m.Key()], meanFormats[m.Unit], "") }))
		if m.Name == "first_edit_call" { // its mean leaves these trials out
			fields = append(fields, render.Figure("Never edited", func(a Arm) string { return unlessZero(a.Conduct.NeverEdited) }))
		}
	}
	s := render.Section{Title: "What the agents did", Table: render.Tabulate(append(fields,
		render.Figure("Diff lines", func(a Arm) string {
			return render.Shown(a.Conduct.LinesAdded, func(added float64) string { return fmt.Sprintf("+%.0f -%.0f", added, *a.Conduct.LinesRemoved) }, "")
		}),
		render.Figure("Format faults", func(a Arm) string { return unlessZero(a.Conduct.FormatFaults) }),
	), lists.Filter(r.Arms, func(a Arm) bool { return a.Conduct.Means["calls"] != nil }))}
	s.Notes = []string{"Means per scored trial, to describe and not to test. Longest repeat is how often the most frequent call " +
		"was made. First edit is a call's number. Never edited and format faults are totals."}
	for _, a := range lists.Filter(r.Arms, func(a Arm) bool { return a.Conduct.Trimmed > 0 }) {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, the context filled and was trimmed in %d of %s.", a.Name, a.Conduct.Trimmed, render.Plural(a.Scored(), "trial")))
	}
	return s
}

func (r Report) faults() render.Section {
	type row = armItem[transcript.Fault]
	kinds := func(a Arm) []transcript.Fault {
		return slices.Sorted(maps.Keys(a.Conduct.FaultsRecovered.Plus(a.Conduct.FaultsCorrected)))
	}
	return render.Section{
		Title: "Format faults",
		Table: tabulateByArm(r.Arms, kinds,
			render.Text("Kind", func(f row) string { return string(f.item) }),
			render.Figure("Recovered", func(f row) string { return unlessZero(f.arm.Conduct.FaultsRecovered[f.item]) }),
			render.Figure("Corrected", func(f row) string { return unlessZero(f.arm.Conduct.FaultsCorrected[f.item]) }),
		),
		Notes: []string{"Totals over scored trials. A recovered call had one meaning and was taken as meant. " +
			"For a corrected fault nothing ran, and the model was asked again."},
	}
}

// examined lists the measures that are tested for separating passes from failures.
var examined = slices.SortedStableFunc(
	slices.Values(lists.Filter(transcript.Stored, func(m *transcript.Measure) bool { return m.Rank > 0 })),
	func(a, b *transcript.Measure) int { return cmp.Compare(a.Rank, b.Rank) })

// buildDiscriminators takes trials sorted by task and arm, and compares only within one task and arm.
// Otherwise an arm that both passes more and calls less would make calls seem to predict failure.
func buildDiscriminators(trials []*notebook.Trial) []analysis.Discriminator {
	var cells [][]*notebook.Trial
	for _, t := range lists.Filter(trials, isScored) {
		if last := len(cells) - 1; last < 0 || cells[last][0].Task != t.Task || cells[last][0].Arm != t.Arm {
			cells = append(cells, nil)
		}
		cells[len(cells)-1] = append(cells[len(cells)-1], t)
	}
	all := analysis.Discriminate(lists.Map(examined, func(m *transcript.Measure) analysis.Measure { return splitByResult(m, cells) }))
	slices.SortStableFunc(all, func(a, b analysis.Discriminator) int { return cmp.Compare(a.P, b.P) })
	return all
}

func splitByResult(m *transcript.Measure, cells [][]*notebook.Trial) analysis.Measure {
	measure := analysis.Measure{Name: m.Key(), Splits: make([]analysis.Split, len(cells))}
	var per *transcript.Measure
	if m.Per != "" {
		per = transcript.MeasureNamed(m.Per)
		measure.Name += "_per_" + strings.TrimSuffix(m.Per, "s")
	}
	for i, cell := range cells {
		split := &measure.Splits[i]
		for _, t := range cell {
			value, known := m.Of(&t.Measures)
			if per != nil {
				divisor, _ := per.Of(&t.Measures)
				value, known = value/divisor, known && divisor > 0
			}
			switch {
			case !known || !analysis.KnownAmount(&value):
			case isPassed(t):
				split.Passes = append(split.Passes, value)
			default:
				split.Failures = append(split.Failures, value)
			}
		}
	}
	return measure
}

func (r Report) discriminators() render.Section {
	type row = analysis.Discriminator
	return render.Section{Title: "What separates passes from failures", Table: render.Tabulate([]render.Field[row]{
		render.Text("Measure", func(d row) string { return render.Words(d.Measure) }),
		render.Figure("Higher in failure", func(d row) string { return render.Percent(d.AUC) }),
		render.Figure("Cells", func(d row) string { return strconv.Itoa(d.Cells) }),
		render.Figure("Adjusted p", func(d row) string { return render.PValue(d.Adjusted) }),
		render.Text("Verdict", separation),
	}, r.Discriminators), Notes: []string{
		"Passes are compared with the other trials of the same arm on the same task (a cell); 50% is no difference.",
		"This is never more than a lead: failing may be the cause, not the effect. To find out, change it in an arm.",
	}}
}

func separation(d analysis.Discriminator) string {
	switch {
	case d.Verdict != analysis.Lead:
		return render.Words(d.Verdict)
	case d.AUC > 0.5:
		return "lead: higher in failures"
	}
	return "lead: lower in failures"
}
