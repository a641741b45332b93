package notebook

// Spend is a sum of costs, some of which may be unknown.
type Spend struct {
	Dollars float64 `json:"dollars"` // the known part
	Unknown bool    `json:"unknown,omitempty"`
}

// Add counts one more cost; nil is an unknown one.
func (s *Spend) Add(cost *float64) {
	if cost == nil {
		s.Unknown = true
		return
	}
	s.Dollars += *cost
}

func (r *Results) setSpend(spend Spend) {
	if r.Spend = spend; !spend.Unknown {
		r.Spent = &spend.Dollars
	}
}
