// Package prices converts tokens to dollars, and holds a dated table of hosted models' prices and sizes.
package prices

import (
	"math"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Price is in dollars per million tokens.
type Price struct {
	Input          float64  `json:"input"`
	Output         float64  `json:"output"`
	CacheRead      *float64 `json:"cache_read,omitempty"`     // nil means unknown
	CacheWrite     *float64 `json:"cache_write,omitempty"`    // nil means unknown
	CacheWriteHour *float64 `json:"cache_write_1h,omitempty"` // nil means unknown
	Tier           *Tier    `json:"tier,omitempty"`           // for longer prompts
	OffPeak        *OffPeak `json:"off_peak,omitempty"`
}

// Tier is the price of a whole request whose prompt, cached or not, has more than Above tokens. It may have a further tier.
type Tier struct {
	Above int `json:"above"`
	Price
}

// Free reports whether no token costs anything.
func (p Price) Free() bool {
	cached := orZero(p.CacheRead) + orZero(p.CacheWrite) + orZero(p.CacheWriteHour)
	return p.Input+p.Output+cached == 0 && (p.Tier == nil || p.Tier.Free())
}

// At is the flat price of a request with a prompt of so many tokens.
func (p Price) At(prompt int) Price {
	for p.Tier != nil && prompt > p.Tier.Above {
		p = p.Tier.Price
	}
	p.Tier = nil
	return p
}

// Of is the cost of one request, in dollars. It is nil if some of its tokens have no price.
func (p Price) Of(used transcript.Usage) *float64 {
	p = p.At(used.Input)
	hour := min(used.CacheWriteHour, used.CacheWrite)
	var sum float64
	for _, class := range []struct {
		tokens int
		price  *float64
	}{
		{max(0, used.Input-used.CacheRead-used.CacheWrite), &p.Input},
		{used.Output, &p.Output},
		{used.CacheRead, p.CacheRead},
		{used.CacheWrite - hour, p.CacheWrite},
		{hour, p.CacheWriteHour},
	} {
		// Where input is free, so is the cache.
		if class.tokens > 0 && class.price == nil && p.Input > 0 {
			return nil
		}
		sum += float64(class.tokens) * orZero(class.price)
	}
	return new(sum / 1e6)
}

// Times multiplies every price, and rounds away floating-point error, since prices are stored and shown.
func (p Price) Times(factor float64) Price {
	for _, figure := range []**float64{&p.CacheRead, &p.CacheWrite, &p.CacheWriteHour} {
		if *figure != nil {
			*figure = new(round(**figure * factor))
		}
	}
	p.Input, p.Output = round(p.Input*factor), round(p.Output*factor)
	if p.Tier != nil {
		p.Tier = &Tier{Above: p.Tier.Above, Price: p.Tier.Times(factor)}
	}
	if p.OffPeak != nil {
		p.OffPeak = &OffPeak{Price: p.OffPeak.Times(factor), Windows: p.OffPeak.Windows}
	}
	return p
}

func round(dollars float64) float64 { return math.Round(dollars*1e9) / 1e9 }

func orZero(price *float64) float64 {
	if price == nil {
		return 0
	}
	return *price
}

// OffPeak is the price that replaces the standard one at some hours.
type OffPeak struct {
	Price
	Windows []Window `json:"windows"`
}

// Window is a part of some days, in UTC. Times are written as 15:04, and a day ends at 24:00.
type Window struct {
	Days []time.Weekday `json:"days"`
	From string         `json:"from"`
	To   string         `json:"to"`
}

// During is the price of a request that is answered at a moment.
func (p Price) During(moment time.Time) Price {
	day, clock := moment.UTC().Weekday(), moment.UTC().Format("15:04")
	holds := func(w Window) bool { return slices.Contains(w.Days, day) && w.From <= clock && clock < w.To }
	if p.OffPeak != nil && slices.ContainsFunc(p.OffPeak.Windows, holds) {
		return p.OffPeak.Price
	}
	return p
}
