package transcript

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPromptThatHoversUnderACeilingIsTruncated(t *testing.T) {
	truncated := func(tokens ...int) bool {
		var turns []Turn
		for _, n := range tokens {
			turns = append(turns, Turn{Charge: Charge{Usage: &Usage{Input: n}}})
		}
		return FromTurns("", turns, Finished, Gaps{}).Measures().SilentTruncation
	}
	require.True(t, truncated(3000, 4090, 3800, 4050, 3900, 4080, 3700))
	require.False(t, truncated(4000, 3000, 3100, 3200, 3300, 3400), "reasoning was dropped once")
	require.False(t, truncated(9000, 2000, 8000, 2000, 8000, 2000), "the agent compacts")
}

func TestFaultsAddUpOverTickets(t *testing.T) {
	ticket := FromTurns("", []Turn{
		{Correction: "Again.", Fault: CutOff},
		{Calls: []Call{{Renamed: true}, {Fault: CallInText}, {Malformed: true, Result: &Result{}}}},
	}, Finished, Gaps{}).Measures()
	total := Sum([]Measures{ticket, ticket})
	require.Equal(t, 8, total.FormatFaults)
	require.Equal(t, Faults{BadCallID: 2, CallInText: 2}, total.FaultsRecovered)
	require.Equal(t, Faults{CutOff: 2, OtherFault: 2}, total.FaultsCorrected)
}
