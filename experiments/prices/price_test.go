package prices

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

type usage = transcript.Usage

var tiered = Price{
	Input: 2, Output: 10, CacheRead: new(0.2), CacheWrite: new(2.5), CacheWriteHour: new(4.0),
	Tier: &Tier{Above: 100_000, Price: Price{
		Input: 4, Output: 15, CacheRead: new(0.4),
		Tier: &Tier{Above: 500_000, Price: Price{Input: 8, Output: 20}},
	}},
}

func TestDollarsOfARequest(t *testing.T) {
	for used, want := range map[usage]float64{
		{Input: 1000}:                   0.002,
		{Output: 1000}:                  0.01,
		{Input: 1000, CacheRead: 1000}:  0.0002,
		{Input: 1000, CacheWrite: 1000}: 0.0025,
		{Input: 1000, CacheWrite: 1000, CacheWriteHour: 1000}:                                 0.004,
		{Input: 10_000, Output: 500, CacheRead: 6000, CacheWrite: 3000, CacheWriteHour: 1000}: 0.002 + 0.005 + 0.0012 + 0.005 + 0.004,
		{Input: 100_000, Output: 1000}:                                                        0.21,
		{Input: 100_001, Output: 1000}:                                                        0.415004,
		{Input: 200_000, Output: 1000, CacheRead: 190_000}:                                    0.04 + 0.015 + 0.076, // cached tokens count towards the tier
		{Input: 600_000, Output: 1000}:                                                        4.82,
	} {
		require.InDelta(t, want, *tiered.Of(used), 1e-12, "%+v", used)
	}
}

func TestTokensWithoutAPriceMakeTheCostUnknown(t *testing.T) {
	require.Nil(t, Price{Input: 4, Output: 20}.Of(usage{Input: 9, CacheRead: 1}))
	require.Nil(t, Price{Input: 4, CacheRead: new(0.4)}.Of(usage{Input: 9, CacheWrite: 1}))
	require.Nil(t, Price{Input: 4, CacheWrite: new(5.0)}.Of(usage{Input: 9, CacheWrite: 2, CacheWriteHour: 1}))
	require.Nil(t, tiered.Of(usage{Input: 200_000, CacheWrite: 1}), "a tier does not borrow from the one below")
	require.Equal(t, new(20.0), Price{Output: 20}.Of(usage{Input: 9, CacheRead: 7, CacheWrite: 2, Output: 1e6}), "free input has a free cache")
}

func TestFree(t *testing.T) {
	require.True(t, Price{CacheRead: new(0.0)}.Free())
	require.False(t, Price{Output: 1}.Free())
	require.False(t, Price{CacheWriteHour: new(1.0)}.Free())
	require.False(t, Price{Tier: tiered.Tier}.Free())
}

func TestOptionsReplaceOrMultiplyThePrice(t *testing.T) {
	row := Row{Price: &tiered, Rates: map[string]Price{"cheap": {Input: 1, Output: 5}}, Factors: map[string]float64{"near": 1.1, "fast": 2}}
	require.Equal(t, &Price{Input: 1.1, Output: 5.5}, row.PriceWith([]string{"near", "cheap"}))
	require.Equal(t, Price{Input: 8.8, Output: 33, CacheRead: new(0.88)}, row.PriceWith([]string{"near", "fast"}).At(200_000))
	require.Nil(t, row.PriceWith([]string{"near", "other"}))
	require.Equal(t, 0.4, *row.PriceWith(nil).Tier.CacheRead, "the row is unchanged")
}

func TestEveryRowOfTheTableIsSound(t *testing.T) {
	require.Regexp(t, `^\d{4}-\d\d-\d\d$`, TableSource().Date)
	_, rows, _ := strings.Cut(table, "\n")
	for line := range strings.Lines(rows) {
		name, _, _ := strings.Cut(line, "\t")
		row, found := Find(name)
		require.True(t, found, name)
		require.NotEmpty(t, row.Source.Date, name)
		if price := row.Price; price != nil {
			require.True(t, price.Input > 0 && price.Output > 0 && price.Output < 1000, name)
			require.LessOrEqual(t, orZero(price.CacheRead), price.Input, name)
		}
	}
	for _, name := range []string{"", SourceLine, "anthropic/claude", "claude-sonnet-5-5"} {
		_, found := Find(name)
		require.False(t, found, name)
	}
}

func TestDeepSeekIsCheaperOffPeak(t *testing.T) {
	row, _ := Find("deepseek/deepseek-flash")
	for moment, want := range map[string]float64{
		"2027-01-04T00:59:59Z": 0.15, "2027-01-04T01:00:00Z": 0.3, "2027-01-04T09:59:00Z": 0.3, "2027-01-04T23:59:59Z": 0.15,
		"2027-01-04T10:00:00+08:00": 0.3, "2027-01-03T02:00:00Z": 0.15, // a Sunday
	} {
		at, err := time.Parse(time.RFC3339, moment)
		require.NoError(t, err)
		require.Equal(t, want, row.PriceWith(nil).During(at).Input, moment)
	}
}
