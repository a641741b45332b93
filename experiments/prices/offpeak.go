package prices

import (
	"slices"
	"time"
)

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
