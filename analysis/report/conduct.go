package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Conduct is what an arm's agent did: means over the scored trials that have each figure.
type Conduct struct {
	Calls           *float64 `json:"calls"`
	Edits           *float64 `json:"edits"`
	DuplicateRate   *float64 `json:"duplicate_rate"`
	MaxRepeat       *float64 `json:"max_repeat"`
	FirstEditCall   *float64 `json:"first_edit_call"`   // of the trials that made one
	StoppedByItself *float64 `json:"stopped_by_itself"` // a share of trials
	FilesChanged    *float64 `json:"files_changed"`
	LinesAdded      *float64 `json:"lines_added"`
	LinesRemoved    *float64 `json:"lines_removed"`
	NeverEdited     int      `json:"never_edited"`  // trials
	FormatFaults    int      `json:"format_faults"` // in all

	FaultsRecovered transcript.Faults `json:"faults_recovered,omitempty"`
	FaultsCorrected transcript.Faults `json:"faults_corrected,omitempty"`
	Trimmed         int               `json:"trimmed,omitempty"` // trials that lost history to a full context
}

// Occurrence counts the scored trials of an arm in which a rule fired or a flag was raised.
type Occurrence struct {
	Name    string `json:"name"`
	Trials  int    `json:"trials"`
	Passed  int    `json:"passed"`  // those of them that passed
	Example string `json:"example"` // a trial's id
}

func buildConduct(scored []*notebook.Trial) Conduct {
	c := Conduct{
		Calls:         meanOf(scored, func(t *notebook.Trial) *int { return t.Calls }),
		Edits:         meanOf(scored, func(t *notebook.Trial) *int { return t.Edits }),
		DuplicateRate: meanOf(scored, func(t *notebook.Trial) *float64 { return t.DuplicateRate }),
		MaxRepeat:     meanOf(scored, func(t *notebook.Trial) *int { return t.MaxRepeat }),
		FirstEditCall: meanOf(scored, func(t *notebook.Trial) *int { return t.FirstEditCall }),
	}
	var diffs []*flags.Diff
	var stopped, ended int
	for _, t := range scored {
		c.FormatFaults += t.FormatFaults
		c.FaultsRecovered, c.FaultsCorrected = c.FaultsRecovered.Plus(t.FaultsRecovered), c.FaultsCorrected.Plus(t.FaultsCorrected)
		c.Trimmed += oneIf(t.ContextTrims > 0)
		c.NeverEdited += oneIf(t.Edits != nil && *t.Edits == 0)
		ended += oneIf(t.StoppedByItself != nil)
		stopped += oneIf(t.StoppedByItself != nil && *t.StoppedByItself)
		if t.Diff != nil {
			diffs = append(diffs, t.Diff)
		}
	}
	c.StoppedByItself = quotient(float64(stopped), ended)
	c.FilesChanged = meanOf(diffs, func(d *flags.Diff) *int { return &d.Files })
	c.LinesAdded = meanOf(diffs, func(d *flags.Diff) *int { return &d.Added })
	c.LinesRemoved = meanOf(diffs, func(d *flags.Diff) *int { return &d.Removed })
	return c
}

func meanOf[Item any, Number int | float64](items []Item, read func(Item) *Number) *float64 {
	sum, n := 0.0, 0
	for _, item := range items {
		if value := read(item); value != nil {
			sum, n = sum+float64(*value), n+1
		}
	}
	return quotient(sum, n)
}

func quotient(sum float64, n int) *float64 { return when(new(sum/float64(n)), n > 0) }

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// occurrences takes names that each trial lists once.
func occurrences(scored []*notebook.Trial, names func(*notebook.Trial) []string) []Occurrence {
	byName := map[string]*Occurrence{}
	for _, t := range scored {
		for _, name := range names(t) {
			if byName[name] == nil {
				byName[name] = &Occurrence{Name: name, Example: t.ID}
			}
			byName[name].Trials++
			byName[name].Passed += oneIf(isPassed(t))
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(byName)), func(name string) Occurrence { return *byName[name] })
}

func (r Report) conduct() view.Section {
	figure := func(title string, format func(float64) string, read func(Conduct) *float64) view.Field[Arm] {
		return view.Figure(title, func(a Arm) string { return view.Shown(read(a.Conduct), format, "") })
	}
	s := view.Section{Title: "What the agents did", Table: view.Tabulate([]view.Field[Arm]{
		armName,
		figure("Calls", view.Tenths, func(c Conduct) *float64 { return c.Calls }),
		figure("Edits", view.Tenths, func(c Conduct) *float64 { return c.Edits }),
		figure("Duplicate calls", view.Percent, func(c Conduct) *float64 { return c.DuplicateRate }),
		figure("Longest repeat", view.Tenths, func(c Conduct) *float64 { return c.MaxRepeat }),
		figure("First edit", view.Tenths, func(c Conduct) *float64 { return c.FirstEditCall }),
		view.Figure("Never edited", func(a Arm) string { return unlessZero(a.Conduct.NeverEdited) }),
		figure("Stopped by itself", view.Percent, func(c Conduct) *float64 { return c.StoppedByItself }),
		view.Figure("Diff lines", func(a Arm) string {
			return view.Shown(a.Conduct.LinesAdded, func(added float64) string { return fmt.Sprintf("+%.0f -%.0f", added, *a.Conduct.LinesRemoved) }, "")
		}),
		view.Figure("Format faults", func(a Arm) string { return unlessZero(a.Conduct.FormatFaults) }),
	}, lists.Filter(r.Arms, func(a Arm) bool { return a.Conduct.Calls != nil }))}
	s.Notes = []string{"Means per scored trial, to describe and not to test. Longest repeat is how often the most frequent call " +
		"was made. First edit is a call's number. Never edited and format faults are totals."}
	for _, a := range lists.Filter(r.Arms, func(a Arm) bool { return a.Conduct.Trimmed > 0 }) {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, the context filled and was trimmed in %d of %s.", a.Name, a.Conduct.Trimmed, view.Plural(a.Scored(), "trial")))
	}
	return s
}

func unlessZero(n int) string { return view.Shown(when(&n, n > 0), strconv.Itoa, "") }

// armOccurrence is one row of the table of rules or of flags.
type armOccurrence struct {
	Occurrence
	arm *Arm
}

func (r Report) occurrenceTable(kind string, of func(Arm) []Occurrence) view.Table {
	var rows []armOccurrence
	for _, arm := range r.Arms {
		rows = append(rows, lists.Map(of(arm), func(o Occurrence) armOccurrence { return armOccurrence{o, &arm} })...)
	}
	return view.Tabulate([]view.Field[armOccurrence]{
		view.Text("Arm", func(o armOccurrence) string { return o.arm.Name }),
		view.Text(kind, func(o armOccurrence) string { return o.Name }),
		view.Figure("Trials", func(o armOccurrence) string { return view.OutOf(o.Trials, o.arm.Scored()) }),
		view.Figure("Passed", func(o armOccurrence) string { return view.OutOf(o.Passed, o.Trials) }),
		view.ID("Example", func(o armOccurrence) string { return o.Example }),
	}, rows)
}

func (r Report) firings() view.Section {
	return view.Section{Title: "Rules that fired", Table: r.occurrenceTable("Rule", func(a Arm) []Occurrence { return a.Rules })}
}

func (r Report) flags() view.Section {
	s := view.Section{Title: "Flags", Table: r.occurrenceTable("Flag", func(a Arm) []Occurrence { return a.Flags })}
	for _, arm := range r.Arms {
		for _, flag := range lists.Filter(arm.Flags, func(o Occurrence) bool { return flags.Meaning(o.Name) != "" }) {
			s.Notes = append(s.Notes, flag.Name+": "+flags.Meaning(flag.Name)+".")
		}
	}
	slices.Sort(s.Notes)
	s.Notes = append(slices.Compact(s.Notes), "A flag itself changes no score. For the turn or file behind one, run: nightlab show TRIAL")
	return s
}
