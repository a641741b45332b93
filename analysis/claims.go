package analysis

import (
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ClaimStatus is the verdict on a claim, over all the experiments that tested it.
type ClaimStatus string

// The verdicts on a claim.
const (
	Contradicted ClaimStatus = "contradicted"
	Unsupported  ClaimStatus = "unsupported"
	ClaimLead    ClaimStatus = "lead"
	Established  ClaimStatus = "finding"
)

// ClaimEvidence is one experiment's comparison, oriented so that a positive difference favours the claim.
type ClaimEvidence struct {
	Judgement  // Better supports the claim, and NotBetter rules it out
	Difference float64
	Test       Test
	Tasks      int
}

func (t ClaimEvidence) supports() bool       { return t.Direction == Better }
func (t ClaimEvidence) doesNotSupport() bool { return !t.supports() }
func (t ClaimEvidence) opposes() bool        { return t.Direction == Worse }
func (t ClaimEvidence) rulesOut() bool {
	return t.Verdict == NoMeaningfulDifference || t.Verdict == NotBetter
}

// agreesWith reports whether the interval holds the gain that the supporting experiments
// measured, or lies above zero. A gain too small to act on is still a gain.
func (t ClaimEvidence) agreesWith(support []ClaimEvidence) bool {
	var gain float64
	for _, s := range support {
		gain += s.Difference * float64(s.Tasks) / float64(tasksOf(support))
	}
	return len(support) > 0 && (atMost(gain, t.Test.Interval[1]) || t.Test.Interval[0] > 0)
}

// JudgeClaim judges a claim by the experiments that compared its two arms, oldest first, and says why.
// It corrects for the repeated experiments itself, so the adjusted p-values must not.
func JudgeClaim(all []ClaimEvidence) (ClaimStatus, string) {
	support, others := lists.Filter(all, ClaimEvidence.supports), lists.Filter(all, ClaimEvidence.doesNotSupport)
	found := slices.ContainsFunc(support, func(t ClaimEvidence) bool { return t.Verdict.IsFinding() })
	supportingTasks := tasksOf(support)
	outweighed := slices.ContainsFunc(others, func(t ClaimEvidence) bool { return t.Tasks > supportingTasks })
	against := tasksOf(lists.Filter(all, ClaimEvidence.opposes))
	switch {
	case len(all) == 0:
		return Unsupported, "no experiment has compared the two arms yet"
	case slices.ContainsFunc(all, func(t ClaimEvidence) bool { return t.opposes() && t.Verdict.IsFinding() }):
		return Contradicted, "an experiment found the opposite"
	case slices.ContainsFunc(all, func(t ClaimEvidence) bool {
		return t.rulesOut() && t.Tasks >= supportingTasks && !t.agreesWith(support)
	}):
		return Contradicted, "a difference worth acting on was ruled out, on at least as many tasks as support it"
	case !found && against > 0 && against >= supportingTasks:
		return Contradicted, "the evidence points the other way on at least as many tasks as support it"
	case len(support) == 0:
		return Unsupported, "no experiment points that way"
	case outweighed:
		return Unsupported, "an experiment on more tasks does not show it"
	case survivesRepeats(all) && supportingTasks >= tasksOf(others) && (len(others) == 0 || holdsTogether(all)):
		return Established, "an experiment found it, and no other outweighs that"
	case found:
		return ClaimLead, "an experiment found it, but among this many that could be luck"
	case supportingTasks > tasksOf(others):
		return ClaimLead, "the evidence points that way, short of a finding"
	}
	return Unsupported, "as many tasks fail to show it as support it"
}

func tasksOf(all []ClaimEvidence) (tasks int) {
	for _, t := range all {
		tasks += t.Tasks
	}
	return tasks
}

// survivesRepeats counts each earlier experiment that could have given a finding as a look.
func survivesRepeats(all []ClaimEvidence) bool {
	for looks, t := range lists.Filter(all, func(t ClaimEvidence) bool { return t.Tasks >= BroadTasks }) {
		if t.supports() && t.Verdict.IsFinding() && atMost(afterLooks(t.Test.Adjusted, looks), Alpha) {
			return true
		}
	}
	return false
}

// holdsTogether reports whether the mean difference, with every task weighing the same, is clear of zero.
func holdsTogether(all []ClaimEvidence) bool {
	var sum, variance float64
	for _, t := range all {
		sum += float64(t.Tasks) * t.Difference
		variance += square(float64(t.Tasks) * t.Test.Interval.standardError())
	}
	return sum > critical(Alpha)*math.Sqrt(variance)
}
