package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Need names what an open comparison lacks.
type Need string

// The needs.
const (
	Nothing       Need = "nothing"        // it is a finding, or the difference is too small to matter
	MoreTrials    Need = "trials"         // on the same tasks
	MoreTasks     Need = "tasks"          // repeating these ones is unlikely to help
	SharedTrials  Need = "shared_trials"  // no task has scores in both arms
	ValidTrials   Need = "valid_trials"   // the invalid ones must be run again
	ScreenedTasks Need = "screened_tasks" // those that history left out must be run too
	MoreBlocks    Need = "blocks"         // a sequential design has yet to stop
	MoreBudget    Need = "budget"         // a sequential design ran out of budget before it stopped
	NewExperiment Need = "new_experiment" // a sequential design reached its cap
)

// Remedy says what would settle a comparison. The counts go with MoreTrials.
type Remedy struct {
	Needs    Need `json:"needs"`
	Attempts int  `json:"more_attempts,omitempty"` // at each task
	Trials   int  `json:"more_trials,omitempty"`   // of the arm and the control together
}

const (
	// Most changes do little, so a forecast draws a large early difference back towards zero.
	usualEffect = 0.2
	// Pseudo-observations of AssumedVariance keep a few agreeing trials from promising too much.
	assumedBlocks = 4
	// Beyond this many blocks, no forecast is made.
	mostBlocks = 1e6
)

func (e evidence) remedy(design Design, arms int) Remedy {
	switch {
	case e.Verdict.IsFinding() || e.Verdict == NoMeaningfulDifference:
		return Remedy{Needs: Nothing}
	case e.Flag == Uncontrolled:
		return Remedy{Needs: SharedTrials}
	case e.Flag == DependsOnInvalid:
		return Remedy{Needs: ValidTrials}
	case e.Flag == Screened:
		return Remedy{Needs: ScreenedTasks}
	case e.lacksTasks():
		return Remedy{Needs: MoreTasks}
	}
	f := e.forecast(design.Effect, arms)
	if f.looks = e.looks; design.Finished {
		f.looks++ // adding trials is one more look
	}
	for attempts := 1; attempts*e.Tasks < mostBlocks; attempts += 1 + attempts/10 {
		if f.chanceSettled(float64(attempts*e.Tasks)) >= TargetPower {
			return Remedy{Needs: MoreTrials, Attempts: attempts, Trials: 2 * attempts * e.Tasks}
		}
	}
	return Remedy{Needs: MoreTasks}
}

func (e evidence) lacksTasks() bool {
	if e.Tasks < BroadTasks || e.Flag == Floor || e.Flag == Ceiling || e.Flag == Narrow {
		return true
	}
	varying, _ := poolStrata(e.strata)
	untried := e.ArmTrials <= e.Tasks // one attempt does not show that a task never varies
	return e.Verdict == Lead && len(varying) < BroadTasks && !untried
}

// forecast predicts the difference as it will stand after more blocks.
type forecast struct {
	Sizing
	blocks, difference, effect float64
	looks                      int
}

func (e evidence) forecast(effect float64, arms int) forecast {
	variance, blocks := meansOf(e.strata).variance()
	perBlock := (variance*blocks*blocks + assumedBlocks*AssumedVariance) / (blocks + assumedBlocks)
	return forecast{Sizing{Variance: perBlock, Arms: arms}, blocks, math.Abs(e.Difference), effect, 0}
}

// chanceSettled is the chance of a settled verdict after more blocks. It allows both for
// the noise of those trials and for uncertainty about the true difference.
func (f forecast) chanceSettled(more float64) float64 {
	uncertainty := 1 / (f.blocks/f.Variance + 1/square(usualEffect))
	expected := f.difference * uncertainty * f.blocks / f.Variance
	total := f.blocks + more
	final := distuv.Normal{
		Mu:    (f.blocks*f.difference + more*expected) / total,
		Sigma: more / total * math.Sqrt(uncertainty+f.Variance/more),
	}
	// The pseudo-observation of the test of the mean adds to both the variance and the margin.
	margin := func(level float64) float64 {
		return critical(level/lookCost(f.looks))*math.Sqrt((f.Variance+2/total)/total) + 1/total
	}
	found, negligible := margin(Alpha/float64(f.Arms)), max(0, f.effect-margin(Alpha))
	if negligible >= found {
		return 1
	}
	open := final.CDF(found) - final.CDF(negligible) + final.CDF(-negligible) - final.CDF(-found)
	return 1 - open
}

// variance gives the squared standard error of the difference, and the effective number of blocks behind it.
func (m means) variance() (variance, blocks float64) {
	for _, t := range m.terms {
		variance += square(t.arm - t.control)
	}
	return variance, 2 / (m.armWeight + m.controlWeight)
}
