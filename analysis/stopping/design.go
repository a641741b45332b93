package stopping

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// DesignOf gives the test of a sequential experiment. Screening raises its
// effect, since the tasks left out would have shown little of it.
func DesignOf(e experiments.Experiment) sequential.Design {
	design := unscreened(e)
	if screened := e.Screening.Uninformative; len(screened) > 0 && !design.Cheaper { // a tolerated loss is never raised
		history := func(task string) sequential.History {
			seen := e.Screening.Seen[task]
			return sequential.History{Sum: seen.Sum, Trials: seen.Trials}
		}
		kept := lists.Map(e.Tasks, func(task tasks.Task) sequential.History { return history(task.Name) })
		design.Effect = sequential.ScreenedEffect(design.Effect, kept, slices.Concat(kept, lists.Map(screened, history)))
	}
	return design
}

func unscreened(e experiments.Experiment) sequential.Design {
	design := sequential.Design{
		Effect: e.Design.Effect, Arms: len(e.Compared()), Tasks: len(e.Tasks), TestHarm: e.Design.Harm == experiments.TestHarm,
		Cheaper: e.Design.Goal == experiments.Cheaper,
	}
	if e.Design.Cost != "" {
		design.CostLimit = e.CostLimit()
	}
	return design
}

// MaxBlocks is the cap for an experiment that sets no attempts. It ignores
// history, so that the same file always has the same cap.
func MaxBlocks(e experiments.Experiment) int {
	if e.Design.Harm == "" { // a plan from an earlier release, which used this cap
		return unscreened(e).MaxBlocks(analysis.AssumedVariance)
	}
	return unscreened(e).MaxBlocks(sequential.CapVariance)
}

// FixedTrials is the size of the fixed design that a sequential one replaces:
// enough to detect the file's effect, but no more than the cap.
func FixedTrials(e experiments.Experiment) int {
	needed := analysis.Sizing{Variance: analysis.AssumedVariance, Arms: len(e.Compared())}.Blocks(e.Design.Effect)
	return min(int(needed), e.BlockCount()) * len(e.Arms)
}

// Warnings names the settings that work against a sequential design.
func Warnings(e experiments.Experiment) []string {
	const share, fewestBlocks = 0.03, 2
	if !e.Design.IsSequential() {
		return nil
	}
	var warnings []string
	if most := max(fewestBlocks*len(e.Arms), int(share*float64(FixedTrials(e)))); e.Concurrency > most {
		warnings = append(warnings, fmt.Sprintf(
			"With concurrency %d, the trials under way at a stop can use up what stopping early saves; %d or fewer keeps the saving.", e.Concurrency, most))
	}
	if slices.ContainsFunc(e.Tasks, func(task tasks.Task) bool { return task.Attempts != e.Tasks[0].Attempts }) {
		warnings = append(warnings, "The tasks have different attempts, so those with more will weigh more in the sequential test; give them all the same.")
	}
	return warnings
}
