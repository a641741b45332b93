package transcript

// Spend adds up charges. A total is a lower bound once it is marked unknown.
type Spend struct {
	Usage
	Dollars        float64
	TokensUnknown  bool
	DollarsUnknown bool
}

func (s *Spend) add(charge Charge) {
	if charge.Usage == nil {
		s.TokensUnknown = true
	} else {
		s.Input += charge.Usage.Input
		s.Output += charge.Usage.Output
		s.CacheRead += charge.Usage.CacheRead
		s.CacheWrite += charge.Usage.CacheWrite
		s.CacheWriteHour += charge.Usage.CacheWriteHour
	}
	if charge.Cost == nil {
		s.DollarsUnknown = true
	} else {
		s.Dollars += *charge.Cost
	}
}

// spending tracks what was paid for. Unlike the counters, it survives a rewind.
type spending struct {
	spend     Spend
	inherited Spend // the part that another trial paid
	stored    Spend // the part that the last snapshot covers
	discarded Discarded
	lost      int
	inFlight  bool

	sideInFlight int
}

func (s *spending) apply(e event) {
	switch e.Kind {
	case kindReply:
		s.spend.add(e.Turn.Charge)
	case kindEmpty:
		s.spend.add(e.Charge)
	case kindInherited:
		s.inherited, s.discarded = s.spend, Discarded{}
	case kindLost:
		s.abandon()
		s.discardReply(e.Charge)
	case kindRewind:
		s.abandon()
		s.abandonSideRequests()
		s.discard()
	case kindRejected:
	default:
		s.abandon()
	}
	s.inFlight = e.Kind == kindRequest
	if e.Snapshot != "" {
		s.stored = s.spend
	}
}

// discard moves the spend since the last snapshot to the discarded total.
// An unknown total stays unknown, or the experiment's spend would look complete.
func (s *spending) discard() {
	s.discarded.InputTokens += s.spend.Input - s.stored.Input
	s.discarded.OutputTokens += s.spend.Output - s.stored.Output
	s.discarded.Cost += s.spend.Dollars - s.stored.Dollars
	s.spend.Usage, s.spend.Dollars = s.stored.Usage, s.stored.Dollars
}

func (s *spending) discardReply(charge Charge) {
	var used Spend
	used.add(charge)
	s.discarded.InputTokens += used.Input
	s.discarded.OutputTokens += used.Output
	s.discarded.Cost += used.Dollars
}

// abandon counts a request that will never get its reply.
func (s *spending) abandon() {
	if s.inFlight {
		s.lost++
	}
	s.inFlight = false
}

// abandonSideRequests counts as lost the side requests that a crash interrupted.
func (s *spending) abandonSideRequests() {
	s.lost, s.sideInFlight = s.lost+s.sideInFlight, 0
}

// Spent is the dollars known to be spent on the work that is kept: a lower bound when the cost is unknown.
func (t *Transcript) Spent() float64 { return t.spending.spend.Dollars }

// DollarsPaid sums the replies whose cost is known, without those that a fork inherited.
func (t *Transcript) DollarsPaid() float64 {
	return t.spending.spend.Dollars - t.spending.inherited.Dollars
}
