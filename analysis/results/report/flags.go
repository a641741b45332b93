package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// scoredDespiteFlag reports whether a flagged trial scored above 0. Truncation is the server's fault, so it does not count.
func scoredDespiteFlag(t *notebook.Trial) bool {
	return isScored(t) && *t.Score > 0 && slices.ContainsFunc(t.Flags, func(name string) bool { return name != flags.SilentTruncation })
}

// compareWithFlaggedAsZero gives each comparison the verdict that it would have if no flagged trial had scored.
func (r *Report) compareWithFlaggedAsZero(results notebook.Results, trials []*notebook.Trial, resources resourceReader) {
	if !slices.ContainsFunc(trials, scoredDespiteFlag) {
		return
	}
	results.Trials = lists.Map(trials, func(t *notebook.Trial) notebook.Trial {
		zeroed := *t
		if scoredDespiteFlag(t) {
			zeroed.Score, zeroed.Passed = new(0.0), new(false)
		}
		return zeroed
	})
	strict := *r
	strict.compare(results, checkAndSort(results.Trials), resources)
	for i, other := range strict.Comparisons {
		own := &r.Comparisons[i]
		changes := VerdictWords(other.Verdict, other.Direction) != VerdictWords(own.Verdict, own.Direction) || own.Saving != nil && own.Saving.Verdict != other.Saving.Verdict
		own.FlaggedAsZero = &FlaggedAsZero{Rescored{other.Verdict, other.Direction, changes}, other.Difference}
	}
}

// flagged puts each arm's most common flag in the summary, so that a good score does not hide it.
func (r Report) flagged() []string {
	notes := lists.Map(lists.Filter(r.Arms, func(a Arm) bool { return len(a.Flags) > 0 }), func(a Arm) string {
		most := slices.MaxFunc(a.Flags, func(x, y Occurrence) int { return x.Trials - y.Trials })
		text := fmt.Sprintf("Flagged in %s: %s in %d of %s", a.Name, most.Name, most.Trials, render.Plural(a.Scored(), "trial"))
		if len(a.Flags) > 1 {
			text += ", and " + render.Plural(len(a.Flags)-1, "other flag")
		}
		return text + "."
	})
	rescored := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.FlaggedAsZero != nil && c.FlaggedAsZero.Difference != nil })
	if len(rescored) == 0 {
		return notes
	}
	verdicts := lists.Map(rescored, func(c Comparison) string {
		strict, verb := c.FlaggedAsZero, "stays"
		if strict.Changes {
			verb = "becomes"
		}
		return fmt.Sprintf("%s's verdict %s %s, at %s", c.Arm, verb, VerdictWords(strict.Verdict, strict.Direction), render.Signed(*strict.Difference))
	})
	return append(notes, "With flagged trials scored 0, "+strings.Join(verdicts, "; ")+".")
}

// Occurrence counts the scored trials of an arm in which a rule fired or a flag was raised.
type Occurrence struct {
	Name    string `json:"name"`
	Trials  int    `json:"trials"`
	Passed  int    `json:"passed"`  // those of them that passed
	Example string `json:"example"` // a trial's id
}

// occurrences counts trials by name. names must not repeat a name for one trial.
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

func (r Report) occurrenceTable(kind string, of func(Arm) []Occurrence) render.Table {
	type row = armItem[Occurrence]
	return tabulateByArm(r.Arms, of,
		render.Text(kind, func(o row) string { return o.item.Name }),
		render.Figure("Trials", func(o row) string { return render.OutOf(o.item.Trials, o.arm.Scored()) }),
		render.Figure("Passed", func(o row) string { return render.OutOf(o.item.Passed, o.item.Trials) }),
		render.ID("Example", func(o row) string { return o.item.Example }),
	)
}

func (r Report) firings() render.Section {
	return render.Section{Title: "Rules that fired", Table: r.occurrenceTable("Rule", func(a Arm) []Occurrence { return a.Rules })}
}

func (r Report) flags() render.Section {
	s := render.Section{Title: "Flags", Table: r.occurrenceTable("Flag", func(a Arm) []Occurrence { return a.Flags })}
	for _, arm := range r.Arms {
		for _, flag := range lists.Filter(arm.Flags, func(o Occurrence) bool { return flags.Meaning(o.Name) != "" }) {
			s.Notes = append(s.Notes, flag.Name+": "+flags.Meaning(flag.Name)+".")
		}
	}
	slices.Sort(s.Notes)
	s.Notes = append(slices.Compact(s.Notes), "A flag itself changes no score. For the turn or file behind one, run: nightlab show TRIAL")
	return s
}
