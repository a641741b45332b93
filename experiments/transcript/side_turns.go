package transcript

// SideTurn is a reply outside the ticket's own conversation: to a sub-agent, or to a request
// for a title or a summary. It is paid for, but does not count as a turn, and rules do not see it.
type SideTurn struct {
	Conversation string `json:"conversation"`
	After        int    `json:"after"` // how many turns the ticket had by then
	Turn
}

// SideJournal returns a journal for one request of a side conversation. It writes to
// the same file, has a transcript of its own, and may be used on another goroutine.
func (j *Journal) SideJournal(conversation string) *Journal {
	return &Journal{journalFile: j.journalFile, side: conversation}
}

// Collect adds what side conversations have written to the transcript. Every write to the main journal does so too.
func (j *Journal) Collect() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.collect()
}

func (j *Journal) collect() {
	for _, e := range j.sideEvents {
		j.builder.add(e)
	}
	j.sideEvents = nil
}

// AddSideTurns adds finished side conversations to a transcript from FromTurns.
func (t *Transcript) AddSideTurns(sideTurns []SideTurn) {
	for _, side := range sideTurns {
		t.spending.spend.add(side.Charge)
	}
	t.SideTurns = append(t.SideTurns, sideTurns...)
}

func (t *Transcript) addSideEvent(e event) {
	switch e.Kind {
	case kindRequest:
		t.spending.sideInFlight++
		return
	case kindReply:
		t.spending.spend.add(e.Turn.Charge)
		t.SideTurns = append(t.SideTurns, SideTurn{Conversation: e.Side, After: len(t.Turns), Turn: e.Turn})
	case kindEmpty:
		t.spending.spend.add(e.Charge)
	case kindLost:
		t.spending.lost++
		t.spending.discardReply(e.Charge)
	case kindRejected:
	default:
		return
	}
	t.spending.sideInFlight--
}
