package analysis

import (
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Standing is what all the evidence makes of a claim.
type Standing string

// The standings.
const (
	Contradicted Standing = "contradicted"
	Unsupported  Standing = "unsupported"
	StandingLead Standing = "lead"
	Established  Standing = "finding"
)

// Testimony is one experiment's comparison, turned so that a positive difference favours the claim.
type Testimony struct {
	Judgement  // Better is the way of the claim, and NotBetter rules that way out
	Difference float64
	Test       Test
	Tasks      int
}

func (t Testimony) supports() bool { return t.Direction == Better }
func (t Testimony) dissents() bool { return !t.supports() }
func (t Testimony) opposes() bool  { return t.Direction == Worse }
func (t Testimony) rulesOut() bool {
	return t.Verdict == NoMeaningfulDifference || t.Verdict == NotBetter
}

// agreesWith reports whether the interval holds the gain that the supporting experiments
// measured, or lies above zero. A gain too small to act on is still a gain.
func (t Testimony) agreesWith(support []Testimony) bool {
	var gain float64
	for _, s := range support {
		gain += s.Difference * float64(s.Tasks) / float64(tasksOf(support))
	}
	return len(support) > 0 && (atMost(gain, t.Test.Interval[1]) || t.Test.Interval[0] > 0)
}

// Stand judges a claim by the experiments that compared its two arms, oldest first, and says why.
// It allows for the repeats, so the adjusted p-values must not.
func Stand(all []Testimony) (Standing, string) {
	support, dissent := lists.Filter(all, Testimony.supports), lists.Filter(all, Testimony.dissents)
	found := slices.ContainsFunc(support, func(t Testimony) bool { return t.Verdict.IsFinding() })
	backing := tasksOf(support)
	overshadowed := slices.ContainsFunc(dissent, func(t Testimony) bool { return t.Tasks > backing })
	against := tasksOf(lists.Filter(all, Testimony.opposes))
	switch {
	case len(all) == 0:
		return Unsupported, "no experiment has compared the two arms yet"
	case slices.ContainsFunc(all, func(t Testimony) bool { return t.opposes() && t.Verdict.IsFinding() }):
		return Contradicted, "an experiment found the opposite"
	case slices.ContainsFunc(all, func(t Testimony) bool { return t.rulesOut() && t.Tasks >= backing && !t.agreesWith(support) }):
		return Contradicted, "a difference worth acting on was ruled out, on at least as many tasks as support it"
	case !found && against > 0 && against >= backing:
		return Contradicted, "the evidence points the other way on at least as many tasks as support it"
	case len(support) == 0:
		return Unsupported, "no experiment points that way"
	case overshadowed:
		return Unsupported, "an experiment on more tasks does not show it"
	case survivesRepeats(all) && backing >= tasksOf(dissent) && (len(dissent) == 0 || holdsTogether(all)):
		return Established, "an experiment found it, and no other outweighs that"
	case found:
		return StandingLead, "an experiment found it, but among this many that could be luck"
	case backing > tasksOf(dissent):
		return StandingLead, "the evidence points that way, short of a finding"
	}
	return Unsupported, "as many tasks fail to show it as support it"
}

func tasksOf(all []Testimony) (tasks int) {
	for _, t := range all {
		tasks += t.Tasks
	}
	return tasks
}

// survivesRepeats counts each earlier experiment that could have given a finding as a look.
func survivesRepeats(all []Testimony) bool {
	for looks, t := range lists.Filter(all, func(t Testimony) bool { return t.Tasks >= BroadTasks }) {
		if t.supports() && t.Verdict.IsFinding() && atMost(afterLooks(t.Test.Adjusted, looks), Alpha) {
			return true
		}
	}
	return false
}

// holdsTogether reports whether the mean difference, with every task weighing the same, is clear of zero.
func holdsTogether(all []Testimony) bool {
	var sum, variance float64
	for _, t := range all {
		sum += float64(t.Tasks) * t.Difference
		variance += square(float64(t.Tasks) * t.Test.Interval.standardError())
	}
	return sum > critical(Alpha)*math.Sqrt(variance)
}
