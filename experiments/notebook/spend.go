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

// known is nil if any part is unknown.
func (s Spend) known() *float64 {
	if s.Unknown {
		return nil
	}
	return &s.Dollars
}

func (r *Results) setSpend(spend Spend) { r.Spend, r.Spent = spend, spend.known() }

// accounts keeps what was really spent apart from what forked trials inherited.
type accounts struct {
	spent, saved Spend
	forked       bool
}

func (a *accounts) add(cost *float64, fork *Fork) {
	if fork != nil {
		a.forked = true
		if a.saved.Add(fork.Cost); cost != nil && fork.Cost != nil {
			cost = new(*cost - *fork.Cost)
		}
	}
	a.spent.Add(cost)
}
