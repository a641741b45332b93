package transcript

import (
	"crypto/sha256"
	"encoding/json"
	"math"
	"strings"
	"time"
)

// flatTurns is how many turns in a row must report no growth of the prompt
// before the server is taken to be dropping part of it.
const flatTurns = 3

// work tallies the conversation as it stands. A rewind takes it back.
type work struct {
	elapsed      time.Duration
	calls, edits int
	answered     int // leading calls of the last turn that have a result
	distinct     map[[sha256.Size]byte]struct{}
	faults       int
	lastInput    int
	flat         int
	truncated    bool
}

// bill tallies what was paid for. Nothing takes it back.
type bill struct {
	input, output int
	dollars       float64
	unknown       bool
	lost          int
	inFlight      bool
}

func (w *work) addTurn(turn Turn) {
	if w.distinct == nil {
		w.distinct = map[[sha256.Size]byte]struct{}{}
	}
	if turn.Correction != "" {
		w.faults++
	}
	for _, call := range turn.Calls {
		w.calls++
		w.distinct[fingerprint(call)] = struct{}{}
		if call.Malformed || call.Renamed {
			w.faults++
		}
	}
	if turn.Usage != nil {
		w.watchPrompt(turn.Usage.Input)
	}
}

func (w *work) watchPrompt(tokens int) {
	w.flat++
	if tokens > w.lastInput {
		w.flat = 0
	}
	w.lastInput = tokens
	w.truncated = w.truncated || w.flat >= flatTurns
}

func (b *bill) add(charge Charge) {
	if charge.Usage != nil {
		b.input += charge.Usage.Input
		b.output += charge.Usage.Output
	}
	if charge.Cost == nil {
		b.unknown = true
		return
	}
	b.dollars += *charge.Cost
}

// abandon counts a request that will never get its reply.
func (b *bill) abandon() {
	if b.inFlight {
		b.lost++
	}
	b.inFlight = false
}

func fingerprint(call Call) [sha256.Size]byte {
	return sha256.Sum256([]byte(call.Tool + "\x00" + canonical(call.Arguments)))
}

// canonical removes differences of key order, spacing and escapes.
func canonical(arguments string) string {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(arguments)) || decoder.Decode(&value) != nil {
		return arguments
	}
	text, err := json.Marshal(value)
	if err != nil {
		return arguments
	}
	return string(text)
}

// Measures sums up the ticket so far, in constant time.
func (t *Transcript) Measures() Measures {
	m := Measures{
		Turns:            len(t.Turns),
		Calls:            t.work.calls,
		Edits:            t.work.edits,
		DuplicateRate:    share(t.work.calls-len(t.work.distinct), t.work.calls),
		InputTokens:      t.bill.input,
		OutputTokens:     t.bill.output,
		Seconds:          t.work.elapsed.Seconds(),
		FormatFaults:     t.work.faults,
		LostRequests:     t.bill.lost,
		SilentTruncation: t.work.truncated,
	}
	if !t.bill.unknown {
		m.Cost = new(t.bill.dollars)
	}
	return m
}

// Sum adds up the tickets of a trial. A call is a duplicate only within its ticket.
func Sum(tickets []Measures) Measures {
	total := Measures{Cost: new(0.0)}
	duplicates := 0
	for _, m := range tickets {
		total.Turns += m.Turns
		total.Calls += m.Calls
		total.Edits += m.Edits
		total.InputTokens += m.InputTokens
		total.OutputTokens += m.OutputTokens
		total.Seconds += m.Seconds
		total.FormatFaults += m.FormatFaults
		total.LostRequests += m.LostRequests
		total.SilentTruncation = total.SilentTruncation || m.SilentTruncation
		duplicates += int(math.Round(m.DuplicateRate * float64(m.Calls)))
		if m.Cost == nil {
			total.Cost = nil
		} else if total.Cost != nil {
			*total.Cost += *m.Cost
		}
	}
	total.DuplicateRate = share(duplicates, total.Calls)
	return total
}

func share(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
