package report

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// inLaunchOrder keeps the unbroken run of complete blocks of an experiment that
// was cut short. Taking whatever has ended would favour the trials that end early.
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

// matchup holds the trials of one arm and of its control.
type matchup struct {
	name          string
	arm, control  []*notebook.Trial
	paired        bool
	invalidBlocks map[experiments.Block]bool // a third arm's trouble does not count
	suites        suites
	earlier       []string // experiments that made the same comparison before
	apart         apart

	missingArm, missingControl []*notebook.Trial // with no score
}

func newMatchup(experiment experiments.Experiment, name string, arm, control []*notebook.Trial) matchup {
	m := matchup{name: name, arm: arm, control: control, invalidBlocks: map[experiments.Block]bool{}, suites: suitesOf(experiment)}
	if experiment.Imported {
		m.missingArm, m.missingControl = MissingRows(arm, control), MissingRows(control, arm)
	}
	// Trials that were forked stay pairs, even if the design no longer forks.
	m.paired, _ = experiment.Forks(name)
	m.paired = m.paired || slices.ContainsFunc(arm, func(t *notebook.Trial) bool { return t.Fork != nil })
	for _, t := range lists.Filter(slices.Concat(arm, control), IsInvalid) {
		if !t.Unpaired {
			m.invalidBlocks[blockOf(t)] = true
		}
	}
	return m
}

func (m matchup) counts(t *notebook.Trial) bool {
	return isScored(t) && (t.Unpaired || !m.invalidBlocks[blockOf(t)])
}

func (m matchup) pair() analysis.Pair {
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

func buildComparisons(experiment experiments.Experiment, trials []*notebook.Trial, design analysis.Design, earlier map[string][]string, meter meter) []Comparison {
	byArm := lists.GroupBy(trials, armOf)
	var matchups []matchup
	for _, arm := range experiment.Compared() {
		m := newMatchup(experiment, arm.Name, byArm[arm.Name], byArm[experiment.ControlOf(arm.Name)])
		m.earlier, m.apart = earlier[arm.Original()], m.findApart(experiment)
		matchups = append(matchups, m)
	}
	judged := map[string]analysis.Comparison{}
	for i, c := range compareSideBySide(experiment, matchups, design) {
		judged[matchups[i].name] = c
	}
	return parallel.Map(matchups, func(m matchup) Comparison { return m.comparison(experiment, judged[m.name], meter) })
}

func (m matchup) comparison(experiment experiments.Experiment, c analysis.Comparison, meter meter) Comparison {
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
		Ratios:        meter.ratios(own, others),
		Delivery:      delivery,
		ServedApart:   served,
		Untested:      untested,
		Diffs:         buildOverlap(own, others),
		Decision:      comparePasses(own, others),
	}
}

func rescored(other, given analysis.Judgement) Rescored {
	return Rescored{
		Verdict:   other.Verdict,
		Direction: when(&other.Direction, other.Direction != ""),
		Changes:   other.Verdict != given.Verdict || other.Direction != given.Direction,
	}
}
