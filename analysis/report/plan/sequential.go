package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Sequential is how soon a sequential design should stop, were it started afresh.
type Sequential struct {
	Effect      float64 `json:"effect"` // of the test, which screening raises
	FixedTrials int     `json:"fixed_trials"`
	NoGain      Outlook `json:"if_no_gain"`
	Gain        Outlook `json:"if_gain"` // of Effect, in every arm
}

// Outlook is the mean of simulated runs.
type Outlook struct {
	Trials  int      `json:"trials"`
	Dollars *float64 `json:"cost_usd"`
	Better  float64  `json:"called_better"` // the chance, for each arm
}

func (p Plan) sequential(e experiments.Experiment) *Sequential {
	e.Design.Effect = min(p.Effect, sequential.MaxEffect)
	design := stopping.DesignOf(e)
	outlook := func(gain float64) Outlook {
		o := simulate(design, e.BlockCount(), p.Noise.Variance, gain)
		o.Dollars = new(0.0)
		for _, arm := range p.Arms {
			if arm.Cost.Mean == nil {
				o.Dollars = nil
				break
			}
			*o.Dollars += *arm.Cost.Mean * float64(o.Trials) / float64(len(p.Arms))
		}
		return o
	}
	return &Sequential{Effect: design.Effect, FixedTrials: stopping.FixedTrials(e), NoGain: outlook(0), Gain: outlook(design.Effect)}
}

// simulate runs the real test on seeded blocks that are won, tied or lost.
func simulate(design sequential.Design, maxBlocks int, variance, gain float64) Outlook {
	const mostRuns, fewestRuns, work = 400, 20, 400_000
	runs := min(mostRuns, max(fewestRuns, work/(maxBlocks*design.Arms)))
	untied := min(1, max(gain, variance+gain*gain))
	random := rand.New(rand.NewPCG(1, 1))
	difference := func() float64 {
		switch draw := random.Float64(); {
		case draw < (untied+gain)/2:
			return 1
		case draw < untied:
			return -1
		}
		return 0
	}
	trials, wins := 0, 0
	for range runs {
		longest := 0
		for range design.Arms {
			test := sequential.New(design)
			for test.State() == sequential.Continue && test.Blocks() < maxBlocks {
				test.Add(test.Blocks()%design.Tasks, difference())
			}
			if test.State() == sequential.Better {
				wins++
			}
			trials, longest = trials+test.Blocks(), max(longest, test.Blocks())
		}
		trials += longest // the control's
	}
	return Outlook{Trials: int(math.Round(float64(trials) / float64(runs))), Better: float64(wins) / float64(runs*design.Arms)}
}

func (s Sequential) sentence() string {
	return fmt.Sprintf("It stops once the evidence allows: expect about %s if no arm gains, and %s with a gain of %s, which it finds about %s of the time. "+
		"The fixed design it replaces has %s.", s.NoGain.size(), s.Gain.size(), effect(s.Effect), view.Percent(s.Gain.Better), view.Plural(s.FixedTrials, "trial"))
}

func (s Sequential) warnings() []string {
	const fairChance = 0.7
	if s.Gain.Better >= fairChance {
		return nil
	}
	return []string{"The cap may well end it before a gain shows, and cannot be raised later. Raise attempts, or add tasks."}
}

func (o Outlook) size() string {
	if o.Dollars == nil || *o.Dollars == 0 {
		return view.Plural(o.Trials, "trial")
	}
	return fmt.Sprintf("%s (%s)", view.Plural(o.Trials, "trial"), dollars(*o.Dollars))
}

// forks says which arms share the control's work, and why the others cannot.
func (p Plan) forks() []string {
	var forked, sentences []string
	for _, arm := range p.Arms {
		if arm.Forked {
			forked = append(forked, arm.Name)
		} else if arm.WhyWhole != "" {
			sentences = append(sentences, fmt.Sprintf("Not forked: %s runs whole, because %s.", arm.Name, arm.WhyWhole))
		}
	}
	if len(forked) == 0 {
		return sentences
	}
	return append([]string{"Forked from the control: " + strings.Join(forked, ", ") + ". Shared work is paid for once, which the estimates leave out."}, sentences...)
}
