package pooling

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// A table's rows have no ids, so only their figures can show that two tables hold the same trials.
const (
	// Fewer rows than this must all agree.
	rowsForACorrection = 12
	// Beyond the first corrected row, one in so many may differ.
	rowsPerCorrection = 200
	// An arm's rows are copies by themselves if they would agree by chance once in 2^copyBits times.
	copyBits = 24
)

// TrialSet holds an experiment's trials, indexed for finding copies.
type TrialSet struct {
	imported bool
	size     int
	arms     map[string]*armTrials
}

// armTrials is one arm's trials.
type armTrials struct {
	trials        []*notebook.Trial
	cells         map[string][]*notebook.Trial // by task
	identified    bool                         // every trial has an Identity of its own
	timed, priced bool
}

// TrialSetOf indexes the results' trials, and points into them.
func TrialSetOf(results notebook.Results) TrialSet {
	return NewTrialSet(results.Plan.Experiment.Imported, results.Trials)
}

// NewTrialSet is TrialSetOf for the trials of one experiment, in any number of slices.
func NewTrialSet(imported bool, groups ...[]notebook.Trial) TrialSet {
	s := TrialSet{imported: imported, arms: map[string]*armTrials{}}
	for _, trials := range groups {
		s.size += len(trials)
		for i := range trials {
			t := &trials[i]
			c := s.arms[t.Arm]
			if c == nil {
				c = &armTrials{cells: map[string][]*notebook.Trial{}, identified: true}
				s.arms[t.Arm] = c
			}
			c.trials, c.cells[t.Task] = append(c.trials, t), append(c.cells[t.Task], t)
			c.identified = c.identified && (!imported || t.Source != nil)
			c.timed, c.priced = c.timed || t.Seconds != nil, c.priced || t.Cost != nil
		}
	}
	return s
}

// Copies is what one experiment holds of another's trials.
type Copies struct {
	ByArm     map[string][]*notebook.Trial // includes trials whose figures were corrected
	Identical bool                         // the two hold the same trials and scores, and no others
}

// CopiesIn finds the trials that the other experiment holds too, in arms of the same name.
// Two experiments that nightlab ran share none, however alike their scores.
func (s TrialSet) CopiesIn(other TrialSet) Copies {
	if !s.imported && !other.imported {
		return Copies{}
	}
	var all overlap
	overlaps := map[string]overlap{}
	for name, own := range s.arms {
		if theirs := other.arms[name]; theirs != nil {
			o := own.overlap(theirs, corrections(min(s.size, other.size)))
			overlaps[name], all.same, all.corrected = o, all.same+o.same, all.corrected+o.corrected
		}
	}
	contained := all.same+all.corrected == min(s.size, other.size) && all.agrees()
	found := Copies{ByArm: map[string][]*notebook.Trial{}, Identical: all.same == max(s.size, other.size)}
	for name, o := range overlaps {
		if len(o.trials) > 0 && (o.byID || contained || o.agrees() && o.bits() >= copyBits) {
			found.ByArm[name] = o.trials
		}
	}
	return found
}

// overlap holds an arm's trials that have a counterpart in another experiment.
type overlap struct {
	trials          []*notebook.Trial
	same, corrected int
	byID            bool
	figuresOf       func(*notebook.Trial) figures
}

func corrections(rows int) int {
	if rows < rowsForACorrection {
		return 0
	}
	return 1 + rows/rowsPerCorrection
}

func (o overlap) agrees() bool { return o.corrected <= corrections(o.same+o.corrected) }

// bits says how unlikely independent trials are to have these figures, given how common each is.
func (o overlap) bits() (bits float64) {
	all := float64(len(o.trials))
	for _, alike := range lists.GroupBy(o.trials, o.figuresOf) {
		bits += float64(len(alike)) * math.Log2(all/float64(len(alike)))
	}
	return bits - 2*float64(o.corrected)*math.Log2(all) // a row that differs is no evidence, and could be any
}

// figures are rounded, since a spreadsheet drops the last digits. An unknown one is -1.
type figures struct{ score, seconds, cost float64 }

func rounded(figure *float64, compared bool, steps float64) float64 {
	if figure == nil || !compared {
		return -1
	}
	return math.Round(*figure * steps)
}

// overlap gives up on two tables once more than so many rows differ.
func (c *armTrials) overlap(other *armTrials, limit int) overlap {
	o := overlap{byID: c.identified && other.identified, figuresOf: func(t *notebook.Trial) figures {
		return figures{rounded(t.Score, true, 1e6), rounded(t.Seconds, c.timed && other.timed, 1e2), rounded(t.Cost, c.priced && other.priced, 1e6)}
	}}
	if o.byID {
		matchBy(&o, c.trials, other.trials, func(t *notebook.Trial) [2]string { return t.Identity().Key() })
		return o
	}
	unpaired := func(t *notebook.Trial) bool { return t.Unpaired }
	for task, own := range c.cells {
		if o.corrected > limit {
			break
		}
		theirs := other.cells[task]
		if !slices.ContainsFunc(own, unpaired) && !slices.ContainsFunc(theirs, unpaired) {
			matchBy(&o, own, theirs, func(t *notebook.Trial) int { return t.Attempt })
			continue
		}
		// Rows with no attempt may come in any order. Those left over are paired as corrections.
		own, theirs = matchBy(&o, own, theirs, o.figuresOf)
		matchBy(&o, own, theirs, func(*notebook.Trial) bool { return true })
	}
	return o
}

// matchBy pairs trials of the same key, and gives those that are left on each side.
func matchBy[Key comparable](o *overlap, own, theirs []*notebook.Trial, key func(*notebook.Trial) Key) (ownLeft, theirsLeft []*notebook.Trial) {
	waiting := lists.GroupBy(theirs, key)
	for _, t := range own {
		k := key(t)
		if len(waiting[k]) == 0 {
			ownLeft = append(ownLeft, t)
			continue
		}
		if o.figuresOf(t) == o.figuresOf(waiting[k][0]) {
			o.same++
		} else {
			o.corrected++
		}
		o.trials, waiting[k] = append(o.trials, t), waiting[k][1:]
	}
	for _, left := range waiting {
		theirsLeft = append(theirsLeft, left...)
	}
	return ownLeft, theirsLeft
}

// countedElsewhere marks the trials that count elsewhere: in an experiment that nightlab ran, or else in a later import, which may correct them.
func countedElsewhere(all []notebook.Results) map[*notebook.Trial]bool {
	imports := lists.Filter(all, func(r notebook.Results) bool { return r.Plan.Experiment.Imported })
	if len(imports) == 0 || len(all) == 1 {
		return nil
	}
	slices.SortStableFunc(imports, func(a, b notebook.Results) int {
		return cmp.Or(b.Protocol.First.Recorded.Compare(a.Protocol.First.Recorded), cmp.Compare(a.Plan.Experiment.Name, b.Plan.Experiment.Name))
	})
	counted := lists.Map(lists.Filter(all, func(r notebook.Results) bool { return !r.Plan.Experiment.Imported }), TrialSetOf)
	copies := map[*notebook.Trial]bool{}
	for _, set := range lists.Map(imports, TrialSetOf) {
		for _, found := range parallel.Map(counted, set.CopiesIn) {
			for _, trials := range found.ByArm {
				for _, t := range trials {
					copies[t] = true
				}
			}
		}
		counted = append(counted, set)
	}
	return copies
}
