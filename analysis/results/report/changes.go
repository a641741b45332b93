package report

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Change is the mean effect of one change, with each of the others on half of the time. Its Comparison has more.
type Change struct {
	Name       string   `json:"name"`
	Difference *float64 `json:"difference"`
	analysis.Test
	Verdict   analysis.Verdict         `json:"verdict"`
	Direction *analysis.Direction      `json:"direction"`
	Cost      *analysis.CostComparison `json:"cost"`

	with Arm // sums up the trials that had it
}

// Interaction is a lead that two changes together gain more, or less, than the sum of their own gains.
type Interaction struct {
	Changes    [2]string `json:"changes"`
	Difference float64   `json:"difference"` // beyond that sum
	P          float64   `json:"p"`
	Adjusted   float64   `json:"p_adjusted"` // for the number of pairs
}

// BestSet is the set of changes to confirm on fresh trials.
type BestSet struct {
	Keep      []string `json:"keep"`
	FromLeads bool     `json:"from_leads"` // there is no finding to keep
	Cut       []string `json:"cut"`        // shown to harm, or not to gain the effect
	Unproven  []string `json:"unproven"`   // cut too, though they may gain the effect
	// OnlySaves is set if no gain in score is expected: over no change, or over the whole of an ablated file.
	OnlySaves bool `json:"only_saves"`
}

// trialSplit finds the two sides of each comparison.
type trialSplit struct {
	experiment experiments.Experiment
	byArm      map[string][]*notebook.Trial
	drawn      map[experiments.Block]experiments.ChangeSet
}

func newTrialSplit(experiment experiments.Experiment, trials []*notebook.Trial) trialSplit {
	s := trialSplit{experiment, lists.GroupBy(trials, armOf), map[experiments.Block]experiments.ChangeSet{}}
	if experiment.Changes != nil {
		for block := range lists.GroupBy(trials, blockOf) {
			s.drawn[block] = experiment.DrawnFor(block)
		}
	}
	return s
}

// sides gives the trials of an arm and of its control, or those with a change and those without.
func (s trialSplit) sides(name string) (arm, control []*notebook.Trial) {
	if s.experiment.Changes == nil {
		return s.byArm[name], s.byArm[s.experiment.ControlOf(name)]
	}
	change := slices.IndexFunc(s.experiment.Changes.Each, func(change experiments.Arm) bool { return change.Name == name })
	for _, t := range slices.Concat(s.byArm[experiments.Drawn], s.byArm[experiments.Mirror]) {
		if s.drawn[blockOf(t)].Has(change) == (t.Arm == experiments.Drawn) {
			arm = append(arm, t)
		} else {
			control = append(control, t)
		}
	}
	return arm, control
}

// addChanges must follow the comparisons.
func (r *Report) addChanges(experiment experiments.Experiment, trials []*notebook.Trial, resources resourceReader) {
	if experiment.Changes == nil {
		return
	}
	split, byChange := newTrialSplit(experiment, trials), map[string][]*notebook.Trial{}
	r.Ablated = experiment.Changes.Ablated
	r.Changes = lists.Map(r.Comparisons, func(c Comparison) Change {
		byChange[c.Arm], _ = split.sides(c.Arm)
		with := buildArm(c.Arm, byChange[c.Arm], resources, suitesOf(experiment))
		if rates := c.Decision.PassRates; rates != nil {
			with.setPassRate(&rates.Arm)
		}
		return Change{c.Arm, c.Difference, c.Test, c.Verdict, c.Direction, c.Cost, with}
	})
	r.Toolbox = buildToolbox(experiment.Changes.Each, byChange)
	r.Interactions = lists.Map(analysis.Interactions(split.mirroredPairs(), len(r.Changes)), func(i analysis.Interaction) Interaction {
		return Interaction{[2]string{r.Changes[i.First].Name, r.Changes[i.Second].Name}, i.Difference, i.P, i.Adjusted}
	})
	if r.Finished {
		r.BestSet = r.bestSet()
	}
}

func (s trialSplit) mirroredPairs() (pairs []analysis.MirroredPair) {
	mirrors := lists.GroupBy(lists.Filter(s.byArm[experiments.Mirror], isScored), blockOf)
	for _, drawn := range lists.Filter(s.byArm[experiments.Drawn], isScored) {
		for _, mirror := range mirrors[blockOf(drawn)] {
			pairs = append(pairs, analysis.MirroredPair{Task: drawn.Task, Mean: (*drawn.Score + *mirror.Score) / 2, Has: s.drawn[blockOf(drawn)].Has})
		}
	}
	return pairs
}

func (c Comparison) points(direction analysis.Direction) bool {
	return c.Direction != nil && *c.Direction == direction
}

// worthKeeping holds for a change that helps, or that saves with no sign of harm. One that was stopped as not better may harm a lot.
func (r Report) worthKeeping(c Comparison) bool {
	harmless := c.Bounds[0] > -r.Effect && !c.found(analysis.Worse) || c.Verdict == analysis.NoEvidence || c.points(analysis.Better)
	return c.found(analysis.Better) || c.Cost.Found(analysis.Cheaper) && harmless
}

func (r Report) bestSet() *BestSet {
	set := &BestSet{Keep: []string{}, Cut: []string{}, Unproven: []string{}, FromLeads: !slices.ContainsFunc(r.Comparisons, r.worthKeeping)}
	gains := false
	for _, c := range r.Comparisons {
		switch {
		case r.worthKeeping(c) || set.FromLeads && c.points(analysis.Better):
			set.Keep, gains = append(set.Keep, c.Arm), gains || r.Ablated == "" && c.points(analysis.Better)
		case c.found(analysis.Worse):
			set.Cut, gains = append(set.Cut, c.Arm), gains || r.Ablated != ""
		case c.comparable() && c.Tasks >= analysis.BroadTasks && c.Bounds[1] < r.Effect:
			set.Cut = append(set.Cut, c.Arm)
		default:
			set.Unproven = append(set.Unproven, c.Arm)
		}
	}
	set.FromLeads = set.FromLeads && len(set.Keep) > 0
	set.OnlySaves = !gains && (r.Ablated == "" || len(set.Keep) < len(r.Comparisons))
	return set
}
