package render

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSmallCostsKeepTwoDigits(t *testing.T) {
	for amount, want := range map[float64]string{
		0: "$0.00", 0.000034: "$0.000034", 0.00999: "$0.010", 0.0123: "$0.012", 0.0994: "$0.099", 0.0996: "$0.10", 0.123: "$0.12", 12.3: "$12.30",
	} {
		require.Equal(t, want, Dollars(&amount))
	}
}

func TestAShareRoundsAsAScoreDoes(t *testing.T) {
	require.Equal(t, []string{"0.51", "51%"}, []string{Score(0.505), Percent(0.505)})
}
