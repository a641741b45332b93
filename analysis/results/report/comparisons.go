package report

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// inLaunchOrder keeps an unfinished experiment's blocks up to the first incomplete one.
// Using every finished trial would favour the trials that end early.
func inLaunchOrder(experiment experiments.Experiment, state notebook.State, trials []*notebook.Trial) []*notebook.Trial {
	if state == notebook.Finished {
		return trials
	}
	byBlock := lists.GroupBy(trials, blockOf)
	var kept []*notebook.Trial
	for _, block := range experiment.Blocks() {
		if len(byBlock[block]) < len(experiment.Arms) {
			break
		}
		kept = append(kept, byBlock[block]...)
	}
	return kept
}

func blockOf(t *notebook.Trial) experiments.Block {
	return experiments.Block{Task: t.Task, Attempt: t.Attempt}
}

// armPair holds the trials of one arm and of its control.
type armPair struct {
	name          string
	arm, control  []*notebook.Trial
	paired        bool
	invalidBlocks map[experiments.Block]bool // invalid trials of other arms do not count
	suites        suites
	earlier       []string // experiments that made the same comparison before
	apart         apartBlocks

	missingArm, missingControl []*notebook.Trial // with no score
}

func newArmPair(experiment experiments.Experiment, name string, arm, control []*notebook.Trial) armPair {
	m := armPair{name: name, arm: arm, control: control, invalidBlocks: map[experiments.Block]bool{}, suites: suitesOf(experiment)}
	if experiment.Imported {
		m.missingArm, m.missingControl = MissingRows(arm, control), MissingRows(control, arm)
	}
	// Trials that were forked stay pairs, even if the design no longer forks.
	m.paired, _ = experiment.Forks(name)
	m.paired = m.paired || experiment.Changes != nil || slices.ContainsFunc(arm, func(t *notebook.Trial) bool { return t.Fork != nil })
	for _, t := range lists.Filter(slices.Concat(arm, control), IsInvalid) {
		if !t.Unpaired {
			m.invalidBlocks[blockOf(t)] = true
		}
	}
	return m
}

func (m armPair) counts(t *notebook.Trial) bool {
	return isScored(t) && (t.Unpaired || !m.invalidBlocks[blockOf(t)])
}

func (m armPair) pair() analysis.Pair {
	score := func(t *notebook.Trial) analysis.Trial {
		trial := m.suites.score(t)
		trial.LeftOut = !m.counts(t)
		return trial
	}
	return analysis.Pair{
		Arm:     append(lists.Map(m.arm, score), lists.Map(m.missingArm, score)...),
		Control: append(lists.Map(m.control, score), lists.Map(m.missingControl, score)...),
		Paired:  m.paired,
		Looks:   len(m.earlier),
	}
}

func buildPairs(experiment experiments.Experiment, trials []*notebook.Trial, earlier map[string][]string) []armPair {
	split := newTrialSplit(experiment, trials)
	return lists.Map(experiment.Compared(), func(arm experiments.Arm) armPair {
		own, others := split.sides(arm.Name)
		m := newArmPair(experiment, arm.Name, own, others)
		m.earlier, m.apart = earlier[arm.Original()], m.findApart(experiment)
		return m
	})
}

func buildComparisons(experiment experiments.Experiment, pairs []armPair, design analysis.Design, resources resourceReader) []Comparison {
	judged := map[string]analysis.Comparison{}
	for i, c := range compareSideBySide(experiment, pairs, design) {
		judged[pairs[i].name] = c
	}
	return parallel.Map(pairs, func(m armPair) Comparison { return m.comparison(experiment, judged[m.name], resources) })
}

func (m armPair) comparison(experiment experiments.Experiment, c analysis.Comparison, resources resourceReader) Comparison {
	arm, _ := experiment.Arm(m.name)
	control, _ := experiment.Arm(experiment.ControlOf(m.name))
	delivery, untested := buildDelivery(arm, control, m)
	served := m.servedApart()
	if len(served) > 0 {
		c.Judgement, c.InvalidAsZero, c.Remedy = withheld(c.Judgement), withheld(c.InvalidAsZero), analysis.Remedy{Needs: analysis.Nothing}
	}
	if untested { // the two arms were the same, so any difference is chance
		c.Judgement = analysis.Judgement{Verdict: analysis.NoEvidence, Flag: analysis.Untested}
		c.InvalidAsZero, c.Remedy = c.Judgement, analysis.Remedy{Needs: analysis.Nothing}
	}
	missing := Missing{Arm: len(m.missingArm), Control: len(m.missingControl)}
	own, others := lists.Filter(m.arm, m.counts), lists.Filter(m.control, m.counts)
	return Comparison{
		Arm:           m.name,
		Control:       experiment.ControlOf(m.name),
		Difference:    when(&c.Difference, c.Tasks > 0),
		Test:          c.These,
		Bounds:        c.Bounds,
		Verdict:       c.Verdict,
		Direction:     when(&c.Direction, c.Direction != ""),
		Flags:         slices.DeleteFunc([]analysis.Flag{c.Flag}, func(f analysis.Flag) bool { return f == "" }),
		Settle:        c.Remedy,
		InvalidAsZero: rescored(c.InvalidAsZero, c.Judgement),
		Like:          &c.Like,
		Paired:        m.paired,
		Tasks:         c.Tasks,
		Earlier:       m.earlier,
		Suites:        c.Suites,
		Missing:       when(&missing, missing != Missing{}),
		ArmTrials:     c.ArmTrials,
		ControlTrials: c.ControlTrials,
		InvalidBlocks: len(m.invalidBlocks),
		ApartBlocks:   len(m.apart.blocks),
		UnsharedTasks: lists.OrEmpty(c.Unshared),
		Ratios:        resources.ratios(m),
		Delivery:      delivery,
		ServedApart:   served,
		Untested:      untested,
		Diffs:         buildOverlap(own, others),
		Decision:      comparePasses(own, others, experiment.Changes != nil),
	}
}

func rescored(other, given analysis.Judgement) Rescored {
	return Rescored{
		Verdict:   other.Verdict,
		Direction: when(&other.Direction, other.Direction != ""),
		Changes:   other.Verdict != given.Verdict || other.Direction != given.Direction,
	}
}

// suites gives the suite of each task that has one.
type suites map[string]string

func suitesOf(experiment experiments.Experiment) suites {
	s := suites{}
	for _, task := range experiment.Tasks {
		if task.Suite != "" {
			s[task.Name] = task.Suite
		}
	}
	return s
}

func (s suites) score(t *notebook.Trial) analysis.Trial {
	return analysis.Trial{Task: t.Task, Suite: s[t.Task], Attempt: t.Attempt, Score: t.Score}
}

// Missing counts the rows that an imported table seems to lack. Like invalid trials, they are tried with scores of 0 and 1.
type Missing struct {
	Arm     int `json:"arm"`
	Control int `json:"control"`
}

// MissingRows finds the blocks that other has and own lacks, among the attempt numbers that own has elsewhere.
// A tool that writes no row for a crash leaves such gaps. It finds none if own ran a small subset of the tasks completely.
func MissingRows(own, other []*notebook.Trial) []*notebook.Trial {
	if slices.EqualFunc(own, other, func(a, b *notebook.Trial) bool { return blockOf(a) == blockOf(b) }) {
		return nil // the usual case, found without the maps
	}
	blocks, tasks, attempts := make(map[experiments.Block]bool, len(own)), map[string]bool{}, map[int]bool{}
	for _, t := range own {
		blocks[blockOf(t)], tasks[t.Task], attempts[t.Attempt] = true, true, true
	}
	var missing []*notebook.Trial
	absentTasks, hasGaps := map[string]bool{}, false
	for _, t := range other {
		if !attempts[t.Attempt] || blocks[blockOf(t)] {
			continue
		}
		missing = append(missing, &notebook.Trial{Task: t.Task, Attempt: t.Attempt})
		if tasks[t.Task] {
			hasGaps = true
		} else {
			absentTasks[t.Task] = true
		}
	}
	if !hasGaps && len(absentTasks) > len(tasks) {
		return nil
	}
	return missing
}
