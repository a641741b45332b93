package notebook

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
)

func TestWhichAmendmentsAreLooks(t *testing.T) {
	extend := func(e *experiments.Experiment) { e.Tasks[0].Attempts++ }
	raise := func(e *experiments.Experiment) { e.Budget.Cost = 9 }
	for name, c := range map[string]struct {
		blocks int
		state  State
		edit   func(*experiments.Experiment)
		change string
		look   bool
	}{
		"before any trial":     {0, Cancelled, extend, "attempts from 3 to 4", false},
		"after a smoke block":  {1, SmokeRun, extend, "attempts from 3 to 4", false},
		"part of the way":      {2, Cancelled, extend, "attempts from 3 to 4", true},
		"after the verdict":    {3, Finished, extend, "attempts from 3 to 4", true},
		"out of budget":        {2, OutOfBudget, raise, "budget.experiment from no limit to $9", true},
		"budget, nothing left": {3, Finished, raise, "budget.experiment from no limit to $9", false},
		"concurrency":          {2, Cancelled, func(e *experiments.Experiment) { e.Concurrency = 4 }, "concurrency from 0 to 4", false},
		"pass mark":            {3, Finished, func(e *experiments.Experiment) { e.Design.Pass = 0.5 }, "design.pass from 1 to 0.5", true},
	} {
		lab := newLab(t)
		first := register(t, lab, twoArms(3))
		for attempt := 1; attempt <= c.blocks; attempt++ {
			require.NoError(t, slotOf(t, first, "a", attempt).Save(scored(0, 1)))
			require.NoError(t, slotOf(t, first, "b", attempt).Save(scored(1, 1)))
		}
		require.NoError(t, first.SaveStatus(Status{State: c.state}))
		edited := twoArms(3)
		c.edit(&edited)
		second := register(t, lab, edited)
		got := resultsOf(t, second).Protocol
		require.Equal(t, []Amendment{{Recorded: second.Plan.Recorded, Scored: 2 * c.blocks, Changes: []string{c.change}, Look: c.look}}, got.Amendments, name)
		if c.look {
			require.Equal(t, Progress{c.state, 2 * c.blocks, c.blocks}, got.AtLook, name)
			extend(&edited)
			require.Equal(t, 1, resultsOf(t, register(t, lab, edited)).Protocol.Looks(), "%s: nothing new was seen", name)
		}
	}
}

func TestAClaimFindsItsArmsByDigest(t *testing.T) {
	lab := newLab(t)
	claim, err := register(t, lab, twoArms(1)).AddClaim("\uFEFFhurrying\r\nhelps\r\n", "", "better")
	require.NoError(t, err)
	require.Equal(t, "hurrying\nhelps", claim.Text)

	swapped, other := twoArms(1), twoArms(1)
	swapped.Name, swapped.Arms[0].Prompt, swapped.Arms[1].Prompt = "swapped", swapped.Arms[1].Prompt, swapped.Arms[0].Prompt
	arm, control, found := register(t, lab, swapped).ArmsOf(claim)
	require.True(t, found)
	require.Equal(t, []string{"a", "b"}, []string{arm, control})

	other.Name, other.Arms[1].Prompt.Append = "other", "dawdle"
	_, _, found = register(t, lab, other).ArmsOf(claim)
	require.False(t, found, "the same names are not the same arms")

	swapped.Name, swapped.Branch = "forks", &experiments.Branch{}
	_, _, found = lab.withPlan(Plan{Experiment: swapped}).ArmsOf(claim)
	require.False(t, found)
}
