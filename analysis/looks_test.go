package analysis

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALookDoublesTheAdjustedP(t *testing.T) {
	pairs := []Pair{pairOf(repeated(6, 1), repeated(6, 0))}
	planned, amended := Compare(pairs, finished)[0], Compare(pairs, Design{Finished: true, Looks: 1})[0]
	require.True(t, planned.Verdict.IsFinding())
	require.InDelta(t, 0.0625, amended.These.Adjusted, 0.002)
	require.Equal(t, Judgement{Lead, Better, ManyLooks}, amended.Judgement)
	require.Less(t, amended.Bounds[0], planned.Bounds[0])
	pairs[0].Looks = 1
	require.Equal(t, amended, Compare(pairs, finished)[0], "an earlier try at this pair is a look too")
}

func testimony(arm, control grid) ClaimEvidence {
	c := compareOne(arm, control)
	return ClaimEvidence{c.Judgement, c.Difference, c.These, c.Tasks}
}

func TestStandings(t *testing.T) {
	oneTask, reversed := testimony(grid{{1, 1, 1}}, grid{{0, 0, 0}}), testimony(grid{{0, 0, 0}}, grid{{1, 1, 1}})
	null := func(tasks int) ClaimEvidence { return testimony(repeated(tasks, 0, 1), repeated(tasks, 0, 1)) }
	marginal, strong := testimony(repeated(6, 1), repeated(6, 0)), testimony(repeated(12, 1, 1), repeated(12, 0, 0))
	for name, c := range map[string]struct {
		all  []ClaimEvidence
		want ClaimStatus
	}{
		"no evidence":                  {nil, Unsupported},
		"one task":                     {[]ClaimEvidence{oneTask}, ClaimLead},
		"a second task points back":    {[]ClaimEvidence{oneTask, reversed}, Contradicted},
		"a second task shows nothing":  {[]ClaimEvidence{oneTask, null(1)}, Unsupported},
		"more tasks show nothing":      {[]ClaimEvidence{oneTask, null(4)}, Unsupported},
		"ruled out":                    {[]ClaimEvidence{oneTask, testimony(repeated(40, 1, 1), repeated(40, 1, 1)), testimony(repeated(60, 0.5, 0.5), repeated(60, 0.5, 0.5))}, Contradicted},
		"a pilot costs nothing":        {[]ClaimEvidence{oneTask, marginal}, Established},
		"lucky on the third try":       {[]ClaimEvidence{null(6), null(6), marginal}, ClaimLead},
		"lucky first, and not again":   {[]ClaimEvidence{marginal, null(6), null(6), null(6)}, ClaimLead},
		"one task cannot bury a study": {[]ClaimEvidence{strong, reversed}, Established},
		"the opposite is found":        {[]ClaimEvidence{strong, testimony(repeated(6, 0), repeated(6, 1))}, Contradicted},
	} {
		got, why := JudgeClaim(c.all)
		require.Equal(t, c.want, got, "%s: %s", name, why)
	}
}

func TestRepeatingUntilLuckyMakesFewFindings(t *testing.T) {
	const labs, repeats = 400, 10
	random := rand.New(rand.NewPCG(8, 8))
	var claimed, lucky float64
	for range labs {
		w := newWorld(random, 10, false)
		var all []ClaimEvidence
		var once, stood float64
		for range repeats {
			one := testimony(w.run(3), w.run(3))
			if one.supports() && one.Verdict.IsFinding() {
				once = 1
			}
			all = append(all, one)
			if standing, _ := JudgeClaim(all); standing == Established {
				stood = 1
			}
		}
		claimed, lucky = claimed+stood, lucky+once
	}
	t.Logf("an experiment found it in %.1f%% of labs; the claim ever stood as a finding in %.1f%%", 100*lucky/labs, 100*claimed/labs)
	require.LessOrEqual(t, claimed/labs, Alpha)
}
