package validity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

var (
	fixedDesign      = experiments.Design{Kind: experiments.Fixed, Effect: 0.1}
	sequentialDesign = experiments.Design{Kind: experiments.Sequential, Effect: 0.1, Harm: experiments.TestHarm}
	// The first change is the one to find.
	plantedGains = []float64{0.10, 0.05, -0.10}
)

// changesOn says which of an experiment's changes a trial has, by number.
func changesOn(e experiments.Experiment, id experiments.TrialID) []int {
	return lists.Map(e.ChangesOf(id), func(change experiments.Arm) int { return number(change.Name) })
}

func totalShift(shifts []float64, on []int) (sum float64) {
	for _, change := range on {
		sum += shifts[change]
	}
	return sum
}

// Only the first three changes do anything: to the score, to the cost, and to each other's effects.
func TestChangesMakeFewFalseFindings(t *testing.T) {
	const active = 3
	type setting struct {
		design   experiments.Design
		changes  int
		together float64 // the log-odds that the first two add as a pair, and that all three take away
	}
	var onScore, onCost, leads []rate
	for _, rates := range parallel.Map([]setting{{fixedDesign, 7, 0}, {fixedDesign, 7, 3}, {fixedDesign, 15, -3}, {sequentialDesign, 7, 3}}, func(s setting) [3]rate {
		name := fmt.Sprintf("%s, %d changes, interaction %g", s.design.Kind, s.changes, s.together)
		wrong := meanOver(name, func(r *rand.Rand) []float64 {
			chances := beta("", 20, 0.5, 0.5).chances(r)
			shifts, e := shiftsFor(chances, s.changes, 0.2, 0.05, -0.2), mirrored(designed(r, s.design, s.changes, len(chances), 6))
			e.StatedCostLimit = 30
			built := report.Build(carryOut(e, func(id experiments.TrialID) (score, cost float64) {
				on := changesOn(e, id)
				pair := oneIf(slices.Contains(on, 0) && slices.Contains(on, 1))
				shift := totalShift(shifts, on) + s.together*pair*(1-2*oneIf(slices.Contains(on, 2)))
				return passes(helped(chances[number(id.Task)], shift)).draw(r), min(e.StatedCostLimit, usualCost(r)*(1+2*pair+oneIf(slices.Contains(on, 2))))
			}))
			idle := built.Changes[active:]
			return []float64{
				oneIf(slices.ContainsFunc(idle, func(c report.Change) bool { return c.Verdict.IsFinding() })),
				oneIf(slices.ContainsFunc(idle, func(c report.Change) bool { return c.Cost.Verdict.IsFinding() })),
				oneIf(slices.ContainsFunc(built.Interactions, func(i report.Interaction) bool { return number(i.Changes[1]) >= active })),
			}
		})
		return [3]rate{{name + ", on score", wrong[0]}, {name + ", on cost", wrong[1]}, {name + ", interactions", wrong[2]}}
	}) {
		onScore, onCost, leads = append(onScore, rates[0]), append(onCost, rates[1]), append(leads, rates[2])
	}
	requireAtMost(t, analysis.Alpha, onScore)
	requireAtMost(t, analysis.Alpha, onCost)
	requireAtMost(t, 0.25, leads)
}

// firstIsFound runs the test of the first change, in mirrored pairs or as an arm of its own.
func firstIsFound(r *rand.Rand, chances, shifts []float64, attempts int, inPairs bool) bool {
	pair := analysis.Pair{Paired: inPairs}
	for task, chance := range chances {
		for attempt := range attempts {
			with, without := shifts[0], 0.0
			for _, other := range shifts[1:] {
				side := oneIf(r.IntN(2) == 0)
				with, without = with+other*side*oneIf(inPairs), without+other*(1-side)*oneIf(inPairs)
			}
			trial := func(shift float64) analysis.Trial {
				return analysis.Trial{Task: strconv.Itoa(task), Attempt: attempt + 1, Score: new(passes(helped(chance, shift)).draw(r))}
			}
			pair.Arm, pair.Control = append(pair.Arm, trial(with)), append(pair.Control, trial(without))
		}
	}
	return analysis.Found(pair, len(shifts)) == analysis.Better
}

// blocksForPower interpolates, on the normal scale, between the two numbers of attempts around a power of 80%.
func blocksForPower(of population, changes int, gains []float64, inPairs bool) float64 {
	tasks := len(of.chances(rand.New(rand.NewPCG(0, 0))))
	beyondTarget := func(attempts int) float64 {
		power := measure(fmt.Sprint(of.name, changes, attempts), func(r *rand.Rand) bool {
			chances := of.chances(r)
			return firstIsFound(r, chances, shiftsFor(chances, changes, gains...), attempts, inPairs)
		}).share
		return distuv.UnitNormal.Quantile(min(0.999, max(0.001, power))) - distuv.UnitNormal.Quantile(analysis.TargetPower)
	}
	step := max(1, 90/tasks)
	attempts, before := step, beyondTarget(step)
	for {
		after := beyondTarget(attempts + step)
		if after >= 0 {
			return float64(tasks) * (float64(attempts) + float64(step)*before/(before-after))
		}
		attempts, before = attempts+step, after
	}
}

// pairsOverArms gives the trials that mirrored pairs need, and their share of what an arm for each change needs.
func pairsOverArms(of population, changes int, gains []float64) (trials, share float64) {
	blocks := parallel.Map([]bool{true, false}, func(inPairs bool) float64 { return blocksForPower(of, changes, gains, inPairs) })
	return 2 * blocks[0], 2 * blocks[0] / (float64(changes+1) * blocks[1])
}

func TestSevenChangesTakeAboutAQuarterOfTheTrials(t *testing.T) {
	_, share := pairsOverArms(polarised, 7, plantedGains)
	require.InDelta(t, 0.25, share, 0.07) // few runs leave this much luck
}

func BenchmarkChanges(b *testing.B) {
	for _, of := range populations(b) {
		for _, changes := range []int{7, 15} {
			for _, gains := range [][]float64{plantedGains[:1], plantedGains} {
				b.Run(fmt.Sprintf("%s/%d/%d-active", of.name, changes, len(gains)), func(b *testing.B) {
					var trials, share float64
					for b.Loop() {
						trials, share = pairsOverArms(of, changes, gains)
					}
					b.ReportMetric(trials, "trials")
					b.ReportMetric(share, "of-arms")
				})
			}
		}
	}
}

// BenchmarkStoppedChanges gives the trials until every change's test has stopped, under the default cap.
func BenchmarkStoppedChanges(b *testing.B) {
	const changes = 7
	for _, of := range populations(b) {
		for _, harm := range []experiments.Harm{experiments.TestHarm, experiments.IgnoreHarm} {
			b.Run(fmt.Sprint(of.name, "/harm-", harm), func(b *testing.B) {
				design, means := sequentialDesign, []float64{}
				for design.Harm = harm; b.Loop(); {
					means = meanOver(of.name, func(r *rand.Rand) []float64 {
						chances := of.chances(r)
						shifts, e := shiftsFor(chances, changes, plantedGains...), mirrored(designed(r, design, changes, len(chances), 0))
						results := carryOut(e, func(id experiments.TrialID) (score, cost float64) {
							return passes(helped(chances[number(id.Task)], totalShift(shifts, changesOn(e, id)))).draw(r), 1
						})
						return []float64{float64(len(results.Trials)), oneIf(stopping.Replay(results).Tests[0].State() == sequential.Better)}
					})
				}
				b.ReportMetric(means[0], "trials")
				b.ReportMetric(100*means[1], "%found")
			})
		}
	}
}
