package report

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

var datedName = regexp.MustCompile(`^(.*?)(?:[-@](\d{4}-\d\d-\d\d|\d{8})|[-:]latest)?$`)

// sameModel takes a name with no date for an alias of any dated one.
func sameModel(a, b notebook.Served) bool {
	parts := func(s notebook.Served) (name, date string) {
		found := datedName.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(path.Base(s.Model))), " "))
		return found[1], strings.ReplaceAll(found[2], "-", "")
	}
	nameA, dateA := parts(a)
	nameB, dateB := parts(b)
	return nameA == nameB && alike(dateA, dateB) && alike(a.Provider, b.Provider)
}

func alike(a, b string) bool { return a == b || a == "" || b == "" }

// servedApart lists the models that answered one and the same request for a model, where they differ.
func (m matchup) servedApart() []notebook.Served {
	seen := map[notebook.Served]bool{}
	for _, trial := range slices.Concat(m.arm, m.control) {
		for _, served := range trial.Served {
			seen[served] = true
		}
	}
	all := notebook.DistinctServed(slices.Collect(maps.Keys(seen)))
	return lists.Filter(all, func(one notebook.Served) bool {
		return slices.ContainsFunc(all, func(other notebook.Served) bool {
			return one.Asked == other.Asked && one.Route == other.Route && !sameModel(one, other)
		})
	})
}

// withheld is a judgement on trials that different models answered, which settles nothing.
func withheld(j analysis.Judgement) analysis.Judgement {
	if j.Verdict.IsFinding() || j.Verdict == analysis.Lead {
		return analysis.Judgement{Verdict: analysis.Lead, Direction: j.Direction, Flag: analysis.ServedModel}
	}
	return analysis.Judgement{Verdict: analysis.NoEvidence, Flag: analysis.ServedModel}
}

func (c Comparison) servedReason() string {
	names := lists.Map(c.ServedApart, func(s notebook.Served) string {
		return view.Brief(strings.TrimSuffix(s.Model+" at "+s.Provider, " at "))
	})
	return fmt.Sprintf("requests for %s were answered by %s; have the server keep to one model and provider, and run under a new name",
		view.Brief(c.ServedApart[0].Asked), view.Some(names))
}
