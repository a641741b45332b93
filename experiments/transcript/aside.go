package transcript

// Aside is a reply outside the ticket's own conversation: to a sub-agent, or to a
// request for a title or a summary. It is paid for, but is no turn, and no rule sees it.
type Aside struct {
	Conversation string `json:"conversation"`
	After        int    `json:"after"` // how many turns the ticket had by then
	Turn
}

// Aside returns a journal for one request of a side conversation. It writes to
// the same file, has a transcript of its own, and may be used on another goroutine.
func (j *Journal) Aside(conversation string) *Journal {
	return &Journal{lines: j.lines, aside: conversation}
}

// Collect brings what asides have written into the transcript, as any write does too.
func (j *Journal) Collect() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.collect()
}

func (j *Journal) collect() {
	for _, e := range j.unread {
		j.fold.add(e)
	}
	j.unread = nil
}

// AddAsides adds side conversations that are over to a transcript from FromTurns.
func (t *Transcript) AddAsides(asides []Aside) {
	for _, aside := range asides {
		t.bill.spend.add(aside.Charge)
	}
	t.Asides = append(t.Asides, asides...)
}

func (t *Transcript) addAside(e event) {
	switch e.Kind {
	case kindRequest:
		t.bill.asidesInFlight++
		return
	case kindReply:
		t.bill.spend.add(e.Turn.Charge)
		t.Asides = append(t.Asides, Aside{Conversation: e.Aside, After: len(t.Turns), Turn: e.Turn})
	case kindEmpty:
		t.bill.spend.add(e.Charge)
	case kindLost:
		t.bill.lost++
		t.bill.discardReply(e.Charge)
	case kindRejected:
	default:
		return
	}
	t.bill.asidesInFlight--
}

// abandonAsides counts the requests of asides that a crash cut off.
func (b *bill) abandonAsides() {
	b.lost, b.asidesInFlight = b.lost+b.asidesInFlight, 0
}
