package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Winner is the arm that leads in a design for the best arm.
type Winner struct {
	Arm    string   `json:"arm"`
	Picked bool     `json:"picked"` // if not, it only leads so far
	Rivals []string `json:"rivals"` // the arms that could still beat it

	// These come only from blocks that ran after it was picked, so the luck that helped to pick it is not in them.
	Gain     *float64           `json:"gain"`
	Interval *analysis.Interval `json:"interval"`
	Blocks   int                `json:"fresh_blocks"`
}

// buildWinner takes a function that gives an arm's comparison on a range of blocks.
func buildWinner(race *stopping.Race, nameOf func(*stopping.ArmTest) string, between func(name string, from, to int) armPair) *Winner {
	if race == nil || race.Leader == nil {
		return nil
	}
	w := &Winner{Arm: nameOf(race.Leader), Picked: race.Picked > 0, Rivals: lists.OrEmpty(lists.Map(race.Rivals, nameOf))}
	if fresh := analysis.Compare([]analysis.Pair{between(w.Arm, race.Picked, race.Leader.Used).pair()}, analysis.Design{})[0]; w.Picked && fresh.Tasks > 0 {
		w.Gain, w.Interval, w.Blocks = &fresh.Difference, &fresh.These.Interval, fresh.ArmTrials
	}
	return w
}

func (c Comparison) beaten() bool {
	return c.Sequential != nil && c.Sequential.State == stopping.Beaten
}

// raceAction is empty if the verdict against the control should decide.
func (r Report) raceAction(c Comparison) Action {
	switch w := r.Winner; {
	case c.Arm == w.Arm && w.Picked, c.Arm != w.Arm && !slices.Contains(w.Rivals, c.Arm):
		return ""
	case w.Picked || r.State == notebook.OutOfBudget:
		return Undecided
	}
	return Finish
}

func (r Report) isWinner(c Comparison) bool {
	return r.Winner != nil && r.Winner.Picked && c.Arm == r.Winner.Arm && c.found(analysis.Better)
}

// winnerText leaves out the difference that the arm was picked on, which overstates its gain.
func (r Report) winnerText(c Comparison, arm, control string) render.Paragraph {
	w := r.Winner
	text := fmt.Sprintf("%s is better than %s on these tasks, and no other arm is likely to beat it by %s.", arm, control, render.Score(r.Effect))
	if len(w.Rivals) > 0 {
		text = fmt.Sprintf("%s is better than %s on these tasks, and led at the cap, though %s could still beat it.", arm, control, strings.Join(w.Rivals, ", "))
	}
	if w.Gain == nil {
		text += " Its gain is not measured yet: the trials that it was picked on overstate it."
	} else {
		text += fmt.Sprintf(" It gains %s (95%% interval %s), measured on %s that ran after it was picked.",
			render.Signed(*w.Gain), render.DifferenceRange(analysis.Test{Interval: *w.Interval, P: 1}), render.Plural(w.Blocks, "fresh block"))
	}
	return render.Paragraph{Lead: r.unplanned(c) + "Best: ", Text: text}
}
