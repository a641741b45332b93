package plot

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const markup = `</desc><script>alert("x")</script>&` + "\x00\x1b"

func sample(seed uint64, arms, blocks int, sequential bool) (report.Report, []notebook.Trial) {
	random := rand.New(rand.NewPCG(seed, 0))
	r := report.Report{Control: "provider/model-0", Effect: 0.1}
	var trials []notebook.Trial
	for i := range arms {
		name, mean := fmt.Sprint("provider/model-", i), 0.2+0.6*random.Float64()
		if i == 2 {
			name += markup
		}
		arm := report.Arm{Name: name, Interval: &analysis.Interval{mean - 0.1, mean + 0.1}}
		arm.Mean, arm.Use.Cost = &mean, new(random.Float64())
		c := report.Comparison{Arm: name, Control: r.Control, Difference: new(mean - 0.5), Test: analysis.Test{Interval: analysis.Interval{mean - 0.7, mean - 0.3}}}
		bet := &report.SequentialTest{Evidence: 1, Goal: 40}
		for block := range blocks {
			bet.Evidence = min(bet.Evidence*(0.7+0.7*random.Float64()), 50)
			bet.Trace = append(bet.Trace, report.Point{Block: block + 1, Evidence: bet.Evidence})
			trials = append(trials, notebook.Trial{
				Arm: name, Task: fmt.Sprint(block % 7), Attempt: 1 + block/7, Score: new(float64(random.IntN(2))),
				TicketsTotal: 4, TicketsPassed: random.IntN(5), Measures: transcript.Measures{DuplicateRate: new(random.Float64())},
			})
		}
		if sequential {
			r.Stopping, c.Sequential = &report.Stopping{}, bet
		}
		if r.Arms = append(r.Arms, arm); i > 0 {
			r.Comparisons = append(r.Comparisons, c)
		}
	}
	return r, trials
}

func titles(figures []Figure) []string {
	return lists.Map(figures, func(f Figure) string { return f.Title })
}

func TestFiguresAreSmallWellFormedAndInert(t *testing.T) {
	for seed, size := range [][2]int{{2, 2}, {3, 30}, {13, 7700}, {500, 10}} {
		for sequential, overTime := range map[bool]string{false: "Difference over time", true: "Evidence over time"} {
			figures := All(sample(uint64(seed), size[0], size[1], sequential))
			require.Equal(t, []string{"Effects", "Score against cost", overTime, "Repetition against outcome", "Progress through tickets"}, titles(figures))
			for _, f := range figures {
				var parsed struct {
					Title string `xml:"title"`
					Desc  string `xml:"desc"`
				}
				require.NoError(t, xml.Unmarshal([]byte(f.SVG), &parsed))
				require.Equal(t, f.Title, parsed.Title)
				require.NotEmpty(t, parsed.Desc)
				require.NotRegexp(t, `<script|style=|NaN|Inf|ZgotmplZ`, string(f.SVG))
				require.Less(t, len(f.SVG), 100_000)
			}
		}
	}
}

func TestUnknownIsNotDrawn(t *testing.T) {
	require.Empty(t, All(report.Report{}, nil))
	r, trials := sample(1, 2, 10, false)
	r.Arms[0].Use.Cost = nil
	cost := All(r, trials)[1]
	require.Contains(t, cost.Caption, "unknown: 1 arm.")
	require.NotContains(t, cost.SVG, r.Arms[0].Name)

	r.Arms[1].Use.Cost, r.Comparisons[0].Difference = nil, nil
	for i := range trials {
		trials[i].DuplicateRate, trials[i].TicketsTotal, trials[i].Unpaired = nil, 0, true
	}
	require.Empty(t, All(r, trials))
}

func TestCurves(t *testing.T) {
	trial := func(attempt int, score float64, passed, total int) *notebook.Trial {
		return &notebook.Trial{Attempt: attempt, Score: &score, TicketsPassed: passed, TicketsTotal: total}
	}
	arm := []*notebook.Trial{trial(1, 1, 2, 2), trial(3, 0, 1, 3)}
	control := []*notebook.Trial{trial(1, 0, 0, 2), trial(2, 1, 0, 2), trial(3, 0.5, 0, 2)}
	require.Equal(t, []point{{1, 1}, {2, 0.25}}, runningMeans(arm, control))
	require.Equal(t, curve{"a", "1/2 passed all", []point{{1, 1}, {2, 0.5}, {3, 0}}}, survival("a", arm))
}

func BenchmarkAll(b *testing.B) {
	r, trials := sample(1, 13, 7700, false)
	for b.Loop() {
		All(r, trials)
	}
}
