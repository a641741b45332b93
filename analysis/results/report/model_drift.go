package report

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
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

// longestWait is the longest gap between a block's two trials that still counts as side by side.
const longestWait = 12 * time.Hour

// apartBlocks holds the blocks whose two trials ran so far apart that the model may have changed between them.
type apartBlocks struct {
	blocks map[experiments.Block]bool
	early  int // those blocks in which one trial ended before the other's arm was added
	scored int // all blocks with two scores
}

func (m armPair) findApart(experiment experiments.Experiment) apartBlocks {
	a := apartBlocks{blocks: map[experiments.Block]bool{}}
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

func (m armPair) pairSideBySide() analysis.Pair {
	beside := func(t *notebook.Trial) bool { return !m.apart.blocks[blockOf(t)] }
	m.arm, m.control = lists.Filter(m.arm, beside), lists.Filter(m.control, beside)
	return m.pair()
}

// compareSideBySide lets a verdict stand only if the blocks that ran side by side give it too.
func compareSideBySide(experiment experiments.Experiment, pairs []armPair, design analysis.Design) []analysis.Comparison {
	all := analysis.Compare(lists.Map(pairs, armPair.pair), design)
	if !slices.ContainsFunc(pairs, func(m armPair) bool { return len(m.apart.blocks) > 0 }) {
		return all
	}
	for i, beside := range analysis.Compare(lists.Map(pairs, armPair.pairSideBySide), design) {
		if a := pairs[i].apart; len(a.blocks) > 0 {
			all[i] = a.limit(all[i], beside, experiment.HeadStart())
		}
	}
	return all
}

// limit weakens the verdict on all blocks to what the side-by-side blocks support.
func (a apartBlocks) limit(c, beside analysis.Comparison, headStart int) analysis.Comparison {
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
	c.Judgement, c.InvalidAsZero = withheldAsApart(c.Judgement), withheldAsApart(c.InvalidAsZero)
	return c
}

// withholdSequentialIfApart withholds a sequential verdict if more of its blocks ran apart than an interruption explains.
// It cannot retest without those blocks, as a fixed design does: a sequential test stops with no evidence to spare.
func (r *Report) withholdSequentialIfApart(experiment experiments.Experiment, trials []*notebook.Trial) {
	split, blocks := newTrialSplit(experiment, trials), experiment.Blocks()
	for i := range r.Comparisons {
		c := &r.Comparisons[i]
		own, others := split.sides(c.Arm)
		a := armPair{name: c.Arm, arm: own, control: others}.findApart(experiment)
		tested := lists.Filter(blocks[:c.Sequential.Blocks], func(block experiments.Block) bool { return a.blocks[block] })
		if c.Settle.Needs == analysis.MoreBlocks || a.early <= experiment.HeadStart() && len(tested) <= max(experiment.Concurrency, c.Sequential.Blocks/10) {
			continue
		}
		c.Verdict = withheldAsApart(analysis.Judgement{Verdict: c.Verdict}).Verdict
		c.Flags, c.Bounds, c.ApartBlocks = []analysis.Flag{RanApart}, analysis.Interval{-1, 1}, len(tested)
		c.Settle, c.InvalidAsZero = analysis.Remedy{Needs: analysis.NewExperiment}, Rescored{Verdict: c.Verdict, Direction: c.Direction}
	}
}

func isSettled(v analysis.Verdict) bool { return v.IsFinding() || v == analysis.NoMeaningfulDifference }

func withheldAsApart(j analysis.Judgement) analysis.Judgement {
	j = withheld(j)
	j.Flag = RanApart
	return j
}

var datedName = regexp.MustCompile(`^(.*?)(?:[-@](\d{4}-\d\d-\d\d|\d{8})|[-:]latest)?$`)

// sameModel treats a name without a date as an alias of any dated version.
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

// servedApart lists the different models that answered requests for the same model, if there were several.
func (m armPair) servedApart() []notebook.Served {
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

// withheld weakens a judgement to a lead at most, for trials that different models may have answered.
func withheld(j analysis.Judgement) analysis.Judgement {
	if j.Verdict.IsFinding() || j.Verdict == analysis.Lead {
		return analysis.Judgement{Verdict: analysis.Lead, Direction: j.Direction, Flag: analysis.ServedModel}
	}
	return analysis.Judgement{Verdict: analysis.NoEvidence, Flag: analysis.ServedModel}
}

func (c Comparison) servedReason() string {
	names := lists.Map(c.ServedApart, func(s notebook.Served) string {
		return render.Brief(strings.TrimSuffix(s.Model+" at "+s.Provider, " at "))
	})
	return fmt.Sprintf("requests for %s were answered by %s; have the server keep to one model and provider, and run under a new name",
		render.Brief(c.ServedApart[0].Asked), render.Some(names))
}
