package plan

import (
	"fmt"
	"math"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Sequential is how soon a sequential design should stop, were it started afresh.
type Sequential struct {
	Effect      float64  `json:"effect"` // of the test, which screening raises
	FixedTrials int      `json:"fixed_trials"`
	NoGain      Forecast `json:"if_no_gain"`
	Gain        Forecast `json:"if_gain"` // of Effect, in every arm
}

// Forecast is the mean of simulated runs. The chances are for each arm.
type Forecast struct {
	Trials       int      `json:"trials"`
	Dollars      *float64 `json:"cost_usd"`
	Hours        *float64 `json:"hours"`
	Better       float64  `json:"called_better"`
	HarmRuledOut float64  `json:"harm_ruled_out"` // a loss of the effect
}

// withPlanEffect is the experiment with the plan's effect.
func (s sizer) withPlanEffect() experiments.Experiment {
	e := s.experiment
	e.Design.Effect = min(s.plan.Effect, sequential.MaxEffect)
	return e
}

// sequentialDesign is that of the arm with the most earlier tries.
func (s sizer) sequentialDesign() sequential.Design {
	design := stopping.DesignOf(s.withPlanEffect())
	for _, tries := range s.experiment.EarlierTries {
		design.Looks = max(design.Looks, tries)
	}
	return design
}

func (s sizer) sequential() *Sequential {
	effect := s.sequentialDesign().Effect
	return &Sequential{Effect: effect, FixedTrials: stopping.FixedTrials(s.withPlanEffect()), NoGain: s.forecast(s.plan.Size, 0), Gain: s.forecast(s.plan.Size, effect)}
}

// forecast simulates runs that are capped at the size.
func (s sizer) forecast(size Size, gain float64) Forecast {
	design := s.sequentialDesign()
	design.Tasks = size.Tasks
	simulated := s.simulator.Sequential(design, size.Trials/len(s.plan.Arms), gain)
	total := func(each func(Arm) *float64) *float64 {
		var sum float64
		for i, arm := range s.plan.Arms {
			switch amount := each(arm); {
			case amount == nil:
				return nil
			case s.experiment.Changes != nil, s.experiment.IsControl(s.experiment.Arms[i]): // these run for as long as any test does
				sum += *amount * simulated.ControlBlocks
			default:
				sum += *amount * simulated.ArmBlocks
			}
		}
		return &sum
	}
	o := Forecast{
		Trials:  int(math.Round(*total(func(Arm) *float64 { return new(1.0) }))),
		Dollars: total(func(arm Arm) *float64 { return arm.Cost.Mean }),
		Better:  simulated.Better, HarmRuledOut: simulated.HarmRuledOut,
	}
	if seconds := total(func(arm Arm) *float64 { return arm.Seconds.Mean }); seconds != nil {
		o.Hours = new(*seconds / float64(s.plan.Concurrency) / secondsPerHour)
	}
	return o
}

func (s Sequential) sentence(goal experiments.Goal) string {
	switch goal {
	case experiments.Cheaper:
		return fmt.Sprintf("It stops once the evidence allows. If an arm is as good and saves %s, expect about %s and that verdict %s of the time. With no saving, expect about %s.",
			render.Percent(power.StatedSaving), s.Gain.size(), render.Percent(s.Gain.Better), s.NoGain.size())
	case experiments.Best:
		return fmt.Sprintf("It drops arms as the evidence allows. If one arm gains %s, expect about %s, and that it is picked %s of the time. If none gains, expect about %s.",
			effect(s.Effect), s.Gain.size(), render.Percent(s.Gain.Better), s.NoGain.size())
	}
	return fmt.Sprintf("It stops once the evidence allows. With a gain of %s, expect about %s and a finding %s of the time. "+
		"With no gain, expect about %s, which rule out a loss of %[1]s %[5]s of the time.",
		effect(s.Effect), s.Gain.size(), render.Percent(s.Gain.Better), s.NoGain.size(), render.Percent(s.NoGain.HarmRuledOut))
}

func (s Sequential) warnings() []string {
	const fairChance = 0.7
	if s.Gain.Better >= fairChance {
		return nil
	}
	return []string{"It may well end undecided, and its tasks and attempts cannot be raised once it has begun."}
}

func (o Forecast) size() string {
	var uses []string
	if o.Dollars != nil && *o.Dollars > 0 {
		uses = append(uses, dollars(*o.Dollars))
	}
	if o.Hours != nil && *o.Hours > 0 {
		uses = append(uses, hours(*o.Hours))
	}
	if len(uses) == 0 {
		return render.Plural(o.Trials, "trial")
	}
	return fmt.Sprintf("%s (%s)", render.Plural(o.Trials, "trial"), strings.Join(uses, ", "))
}
