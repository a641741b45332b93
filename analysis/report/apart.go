package report

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// RanApart flags a comparison that rests on blocks whose two trials did not run side by side.
	RanApart analysis.Flag = "ran_apart"
	// Repeats is the need of a comparison for which the next run adds fresh trials of both arms.
	Repeats analysis.Need = "repeats"
)

// longestWait is how long after one trial of a block has ended the other may begin, and still be beside it.
const longestWait = 12 * time.Hour

// apart holds the blocks of a comparison in which the model may have changed between the two trials.
type apart struct {
	blocks map[experiments.Block]bool
	early  int // of them, those in which one trial ended before the other's arm was added
	scored int // all blocks with two scores
}

func (m matchup) findApart(experiment experiments.Experiment) apart {
	a := apart{blocks: map[experiments.Block]bool{}}
	if experiment.Imported { // the lab did not schedule its trials
		return a
	}
	arm, _ := experiment.Arm(m.name)
	control, _ := experiment.Arm(experiment.ControlOf(m.name))
	controls := make(map[experiments.Block]*notebook.Trial, len(m.control))
	for _, t := range m.control {
		controls[blockOf(t)] = t
	}
	for _, own := range m.arm {
		other := controls[blockOf(own)]
		if other == nil || IsInvalid(own) || IsInvalid(other) {
			continue
		}
		a.scored++
		switch {
		case arm.AddedAfter(control, other.Ended) || control.AddedAfter(arm, own.Ended):
			a.early++
			a.blocks[blockOf(own)] = true
		case beganLongAfter(own, other) || beganLongAfter(other, own):
			a.blocks[blockOf(own)] = true
		}
	}
	return a
}

func beganLongAfter(later, earlier *notebook.Trial) bool {
	wait := later.Ended.Sub(earlier.Ended).Seconds()
	if later.Seconds != nil {
		wait -= *later.Seconds
	}
	return wait > longestWait.Seconds()
}

func (m matchup) pairSideBySide() analysis.Pair {
	beside := func(t *notebook.Trial) bool { return !m.apart.blocks[blockOf(t)] }
	m.arm, m.control = lists.Filter(m.arm, beside), lists.Filter(m.control, beside)
	return m.pair()
}

// compareSideBySide lets a verdict stand only if the blocks that ran side by side give it too.
func compareSideBySide(experiment experiments.Experiment, matchups []matchup, design analysis.Design) []analysis.Comparison {
	all := analysis.Compare(lists.Map(matchups, matchup.pair), design)
	if !slices.ContainsFunc(matchups, func(m matchup) bool { return len(m.apart.blocks) > 0 }) {
		return all
	}
	for i, beside := range analysis.Compare(lists.Map(matchups, matchup.pairSideBySide), design) {
		if a := matchups[i].apart; len(a.blocks) > 0 {
			all[i] = a.limit(all[i], beside, experiment.HeadStart())
		}
	}
	return all
}

// limit weakens the comparison of all blocks to what those that ran side by side bear out.
func (a apart) limit(c, beside analysis.Comparison, headStart int) analysis.Comparison {
	c.Bounds = analysis.Interval{min(c.Bounds[0], beside.Bounds[0]), max(c.Bounds[1], beside.Bounds[1])}
	mostlyApart := len(a.blocks) > max(headStart, a.scored/2)
	switch {
	case a.early > headStart:
		c.Remedy = analysis.Remedy{Needs: Repeats}
	case c.Verdict.IsFinding() && beside.Verdict.IsFinding() && c.Direction == beside.Direction:
		if beside.Verdict == analysis.Finding {
			c.Judgement, c.InvalidAsZero = beside.Judgement, beside.InvalidAsZero
		}
		return c
	case c.Verdict == analysis.NoMeaningfulDifference && beside.Verdict == c.Verdict, !isSettled(c.Verdict) && !mostlyApart:
		return c
	case mostlyApart, isSettled(beside.Verdict): // more attempts would not outweigh them soon
		c.Remedy = analysis.Remedy{Needs: analysis.NewExperiment}
	default:
		c.Remedy = beside.Remedy
	}
	c.Judgement, c.InvalidAsZero = heldApart(c.Judgement), heldApart(c.InvalidAsZero)
	return c
}

// holdStoppedApart withholds a sequential verdict if more of its blocks ran apart than an interruption explains.
// A test stops as soon as it has enough, so no such verdict could be asked to hold without some of its blocks.
func (r *Report) holdStoppedApart(experiment experiments.Experiment, trials []*notebook.Trial) {
	byArm, blocks := lists.GroupBy(trials, armOf), experiment.Blocks()
	for i := range r.Comparisons {
		c := &r.Comparisons[i]
		a := matchup{name: c.Arm, arm: byArm[c.Arm], control: byArm[c.Control]}.findApart(experiment)
		tested := lists.Filter(blocks[:c.Bet.Blocks], func(block experiments.Block) bool { return a.blocks[block] })
		if c.Settle.Needs == analysis.MoreBlocks || a.early <= experiment.HeadStart() && len(tested) <= max(experiment.Concurrency, c.Bet.Blocks/10) {
			continue
		}
		c.Verdict = heldApart(analysis.Judgement{Verdict: c.Verdict}).Verdict
		c.Flags, c.Bounds, c.ApartBlocks = []analysis.Flag{RanApart}, analysis.Interval{-1, 1}, len(tested)
		c.Settle, c.InvalidAsZero = analysis.Remedy{Needs: analysis.NewExperiment}, Rescored{Verdict: c.Verdict, Direction: c.Direction}
	}
}

func isSettled(v analysis.Verdict) bool { return v.IsFinding() || v == analysis.NoMeaningfulDifference }

func heldApart(j analysis.Judgement) analysis.Judgement {
	j = withheld(j)
	j.Flag = RanApart
	return j
}
