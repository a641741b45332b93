package notebook

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func withArms(planned experiments.Experiment, names ...string) experiments.Experiment {
	for _, name := range names {
		planned.Arms = append(planned.Arms, experiments.Arm{Name: name, Prompt: experiments.Prompt{Append: name}})
	}
	return planned
}

// scoreBlocks scores what is unscored in the first blocks, in the named arms or else in all.
func scoreBlocks(t *testing.T, e *Experiment, blocks int, arms ...string) {
	if len(arms) == 0 {
		arms = e.Plan.Experiment.ArmNames()
	}
	for _, arm := range arms {
		for attempt := 1; attempt <= blocks; attempt++ {
			record := scored(1, 0)
			record.Ended = time.Now()
			require.NoError(t, slotOf(t, e, arm, attempt).Save(record))
		}
	}
}

// controlsOf gives each compared arm's control.
func controlsOf(e *Experiment) map[string]string {
	controls := map[string]string{}
	for _, arm := range e.Plan.Experiment.Compared() {
		controls[arm.Name] = e.Plan.Experiment.ControlOf(arm.Name)
	}
	return controls
}

func TestALateArmGetsARepeatOnceTheControlIsWellAhead(t *testing.T) {
	for _, c := range []struct {
		blocks, scored int
		control        string
	}{{3, 0, "a"}, {3, 1, "a"}, {3, 2, "a@2"}, {3, 3, "a@2"}, {30, 3, "a"}, {30, 4, "a@2"}} {
		lab := newLab(t)
		scoreBlocks(t, register(t, lab, twoArms(c.blocks)), c.scored)
		second := register(t, lab, withArms(twoArms(c.blocks), "c", "d"))
		require.Equal(t, map[string]string{"b": "a", "c": c.control, "d": c.control}, controlsOf(second), c)
	}
}

func TestARepeatIsTheSameArmWithTrialsOfItsOwn(t *testing.T) {
	lab := newLab(t)
	scoreBlocks(t, register(t, lab, twoArms(2)), 2)
	second := register(t, lab, withArms(twoArms(2), "c"))
	control, repeat := slotOf(t, second, "a", 1), slotOf(t, second, "a@2", 1)
	require.Equal(t, control.Arm.Digest(), repeat.Arm.Digest())
	require.Equal(t, withArms(twoArms(2), "c").Arms[2].Digest(), slotOf(t, second, "c", 1).Arm.Digest())
	record, err := repeat.Record()
	require.NoError(t, err)
	require.Nil(t, record)
	require.Equal(t, 8, second.Planned())

	scoreBlocks(t, second, 2)
	edited := withArms(twoArms(3), "c")
	edited.Arms[0].Label = "large"
	third := register(t, lab, edited)
	require.Equal(t, controlsOf(second), controlsOf(third))
	require.Equal(t, "large", slotOf(t, third, "a@2", 3).Arm.Label)

	_, err = lab.Draft(withArms(twoArms(3), "c", "A@2"))
	require.True(t, badinput.Is(err), "the name is taken")
}

func TestLaterNights(t *testing.T) {
	lab := newLab(t)
	scoreBlocks(t, register(t, lab, withArms(twoArms(2), "a@3")), 2)
	with := func(names ...string) *Experiment {
		return register(t, lab, withArms(withArms(twoArms(2), "a@3"), names...))
	}

	with("c")
	require.Equal(t, []string{"a", "a@3", "b"}, with().Plan.Experiment.ArmNames(), "the repeat goes with its arm")
	scoreBlocks(t, with("c"), 1)
	scoreBlocks(t, with("c", "d"), 2)
	require.Equal(t, map[string]string{"b": "a", "a@3": "a", "c": "a@2", "d": "a@2", "e": "a@4"}, controlsOf(with("c", "d", "e")))
}

func TestAnEditedArmCountsAsAdded(t *testing.T) {
	for kind, refused := range map[experiments.DesignKind]bool{experiments.Fixed: false, experiments.Sequential: true} {
		lab, planned := newLab(t), twoArms(30)
		planned.Design.Kind = kind
		scoreBlocks(t, register(t, lab, planned), 4, "a")
		planned.Arms[1].Prompt.Append = "slow down"
		draft, err := lab.Draft(planned)
		if require.Equal(t, refused, badinput.Is(err), kind); !refused {
			require.Equal(t, map[string]string{"b": "a@2"}, controlsOf(draft))
		}
	}
}

func TestANewControlNeedsRepeatsOfTheOtherArms(t *testing.T) {
	lab := newLab(t)
	scoreBlocks(t, register(t, lab, twoArms(2)), 2)
	planned := withArms(twoArms(2), "control")
	planned.Control = "control"
	require.Equal(t, map[string]string{"a@2": "control", "b@2": "control"}, controlsOf(register(t, lab, planned)))
}

func TestALateArmOfAnEarlierReleaseIsRepeatedWithTheControl(t *testing.T) {
	lab, planned := newLab(t), withArms(twoArms(2), "c")
	first := register(t, lab, twoArms(2))
	scoreBlocks(t, first, 2)
	old := lab.withPlan(lab.nextPlan([]Plan{first.Plan}, planned))
	require.NoError(t, old.Register())
	scoreBlocks(t, old, 2)

	fixed := register(t, lab, planned)
	require.Equal(t, map[string]string{"b": "a", "c@2": "a@2"}, controlsOf(fixed))
	require.Len(t, resultsOf(t, fixed).Trials, 6, "no trial is lost")
}

func TestAnyHistoryOfAdditionsLeavesEveryArmBesideItsControl(t *testing.T) {
	const blocks = 4
	for seed := range uint64(10) {
		random, lab, planned := rand.New(rand.NewPCG(seed, 1)), newLab(t), twoArms(blocks)
		for night := range 4 {
			e := register(t, lab, planned)
			for _, arm := range e.Plan.Experiment.Compared() {
				control, _ := e.Plan.Experiment.Arm(e.Plan.Experiment.ControlOf(arm.Name))
				trials, err := e.TrialsOf(control.Name)
				require.NoError(t, err)
				early := 0
				for _, trial := range trials {
					if trial.Ended.Before(arm.Added) {
						early++
					}
				}
				require.LessOrEqual(t, early, 1, "seed %d, arm %s", seed, arm.Name)
			}
			require.Len(t, controlsOf(e), len(planned.Arms)-1)
			scoreBlocks(t, e, random.IntN(blocks+1))
			require.Equal(t, e.Plan.Revision, register(t, lab, planned).Plan.Revision, "the same file")
			require.Equal(t, e.Plan.Revision, register(t, lab, e.Plan.Experiment).Plan.Revision, "the stored plan")
			planned = withArms(planned, fmt.Sprint("late", night))
		}
	}
}
