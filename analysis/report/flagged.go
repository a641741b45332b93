package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// scoredDespiteFlag leaves out the one flag that is about the model's server, and not the agent.
func scoredDespiteFlag(t *notebook.Trial) bool {
	return isScored(t) && *t.Score > 0 && slices.ContainsFunc(t.Flags, func(name string) bool { return name != flags.SilentTruncation })
}

// compareWithFlaggedAsZero gives each comparison the verdict that it would have if no flagged trial had scored.
func (r *Report) compareWithFlaggedAsZero(results notebook.Results, trials []*notebook.Trial, meter meter) {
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
	strict.compare(results, tidy(results.Trials), meter)
	for i, other := range strict.Comparisons {
		own := &r.Comparisons[i]
		changes := VerdictWords(other.Verdict, other.Direction) != VerdictWords(own.Verdict, own.Direction)
		own.FlaggedAsZero = &FlaggedAsZero{Rescored{other.Verdict, other.Direction, changes}, other.Difference}
	}
}

// flagged brings the most common flag of each arm to the top, where a pass could hide it.
func (r Report) flagged() []string {
	notes := lists.Map(lists.Filter(r.Arms, func(a Arm) bool { return len(a.Flags) > 0 }), func(a Arm) string {
		most := slices.MaxFunc(a.Flags, func(x, y Occurrence) int { return x.Trials - y.Trials })
		text := fmt.Sprintf("Flagged in %s: %s in %d of %s", a.Name, most.Name, most.Trials, view.Plural(a.Scored(), "trial"))
		if len(a.Flags) > 1 {
			text += ", and " + view.Plural(len(a.Flags)-1, "other flag")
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
		return fmt.Sprintf("%s's verdict %s %s, at %s", c.Arm, verb, VerdictWords(strict.Verdict, strict.Direction), view.Signed(*strict.Difference))
	})
	return append(notes, "With flagged trials scored 0, "+strings.Join(verdicts, "; ")+".")
}
