package transcript

import (
	"cmp"
	"maps"
	"math"
)

// Measures sums up a ticket or a trial. Nil means unknown, which is not zero.
type Measures struct {
	Turns         *int     `json:"turns"`
	Calls         *int     `json:"calls"`
	Edits         *int     `json:"edits"`
	DuplicateRate *float64 `json:"duplicate_rate"`
	InputTokens   *int     `json:"input_tokens"`
	OutputTokens  *int     `json:"output_tokens"`
	Cost          *float64 `json:"cost_usd"`
	Seconds       *float64 `json:"seconds"` // agent time: no downtime, back-off or grading

	MaxRepeat           *int           `json:"max_repeat"`    // how often the most frequent call was made
	RepeatStreak        *int           `json:"repeat_streak"` // the longest run of one call
	IdleRepeats         *int           `json:"idle_repeats"`  // repeats with no edit between
	CallsPerTool        map[string]int `json:"calls_per_tool"`
	FilesReadBeforeEdit *int           `json:"files_read_before_edit"`
	FirstEditCall       *int           `json:"first_edit_call"` // from 1; also nil when there was no edit
	StoppedByItself     *bool          `json:"stopped_by_itself"`

	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`  // of the input tokens
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"` // likewise

	Discarded Discarded `json:"discarded,omitzero"`

	FormatFaults int `json:"format_faults,omitempty"`
	LostRequests int `json:"lost_requests,omitempty"` // sent, but cut off before a reply was stored
	ContextTrims int `json:"context_trims,omitempty"`

	FaultsRecovered Faults `json:"faults_recovered,omitempty"` // the call was taken as it was meant
	FaultsCorrected Faults `json:"faults_corrected,omitempty"` // the model was asked again

	// SilentTruncation says that reported prompt tokens stopped growing while the conversation grew.
	SilentTruncation bool `json:"silent_truncation,omitempty"`
}

// Discarded is what went into work that a restart threw away, and into replies that were broken. The experiment pays
// for it, but it is in none of the trial's other measures, and uses none of its budget.
type Discarded struct {
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Cost         float64 `json:"cost_usd"` // the known part
}

func (d Discarded) plus(more Discarded) Discarded {
	return Discarded{d.InputTokens + more.InputTokens, d.OutputTokens + more.OutputTokens, d.Cost + more.Cost}
}

// Measures sums up the ticket so far, without going over its turns again.
func (t *Transcript) Measures() Measures {
	w, paid, sawEdits := &t.work, t.bill.spend, !t.Gaps.Edits
	var perTool map[string]int
	sawCalls := !t.Gaps.Calls
	if sawCalls {
		perTool = map[string]int{}
		maps.Copy(perTool, w.perTool)
	}
	return Measures{
		Turns:               new(len(t.Turns)),
		Calls:               known(w.Calls, sawCalls),
		Edits:               known(w.Edits, sawEdits),
		DuplicateRate:       known(w.DuplicateRate, sawCalls),
		InputTokens:         known(paid.Input, !paid.TokensUnknown),
		OutputTokens:        known(paid.Output, !paid.TokensUnknown),
		Cost:                known(paid.Dollars, !paid.DollarsUnknown),
		Seconds:             known(w.elapsed.Seconds(), !t.Gaps.Time),
		MaxRepeat:           known(w.MaxRepeat, sawCalls),
		RepeatStreak:        known(w.longestStreak, sawCalls),
		IdleRepeats:         known(w.IdleRepeats, sawEdits),
		CallsPerTool:        perTool,
		FilesReadBeforeEdit: known(len(w.read), sawEdits),
		FirstEditCall:       known(w.firstEdit, sawEdits && w.Edits > 0),
		StoppedByItself:     known(t.Outcome == Finished, t.Outcome != "" && t.Outcome != Invalid),
		CacheReadTokens:     paid.CacheRead,
		CacheWriteTokens:    paid.CacheWrite,
		Discarded:           t.bill.discarded,
		FormatFaults:        w.faults.total,
		FaultsRecovered:     w.faults.recovered,
		FaultsCorrected:     w.faults.corrected,
		ContextTrims:        len(t.Trims),
		LostRequests:        t.bill.lost,
		SilentTruncation:    w.truncated,
	}
}

// Or keeps the totals that m states, and takes all else from measured.
func (m Measures) Or(measured Measures) Measures {
	measured.Turns, measured.Cost, measured.Seconds = cmp.Or(m.Turns, measured.Turns), cmp.Or(m.Cost, measured.Cost), cmp.Or(m.Seconds, measured.Seconds)
	measured.InputTokens, measured.OutputTokens = cmp.Or(m.InputTokens, measured.InputTokens), cmp.Or(m.OutputTokens, measured.OutputTokens)
	measured.CacheReadTokens, measured.CacheWriteTokens = cmp.Or(m.CacheReadTokens, measured.CacheReadTokens), cmp.Or(m.CacheWriteTokens, measured.CacheWriteTokens)
	return measured
}

// WithCachedInput mends totals whose input leaves the cached tokens out, as shown by there being more of those.
func (m Measures) WithCachedInput() Measures {
	if m.InputTokens != nil && m.CacheReadTokens > *m.InputTokens {
		m.InputTokens = new(*m.InputTokens + m.CacheReadTokens)
	}
	return m
}

// Sum adds up the tickets of a trial. A call is a repeat only within its
// ticket, and a figure that one ticket lacks is unknown for the trial.
func Sum(tickets []Measures) Measures {
	total := new(Transcript).Measures()
	for i, m := range tickets {
		if i == 0 {
			total = m
		} else {
			total = total.followedBy(m)
		}
	}
	return total
}

func (m Measures) followedBy(next Measures) Measures {
	calls := Plus(m.Calls, next.Calls)
	firstEdit := m.FirstEditCall
	if m.Edits != nil && *m.Edits == 0 {
		firstEdit = Plus(m.Calls, next.FirstEditCall)
	}
	return Measures{
		Turns:               Plus(m.Turns, next.Turns),
		Calls:               calls,
		Edits:               Plus(m.Edits, next.Edits),
		DuplicateRate:       combine(Plus(m.duplicates(), next.duplicates()), calls, share),
		InputTokens:         Plus(m.InputTokens, next.InputTokens),
		OutputTokens:        Plus(m.OutputTokens, next.OutputTokens),
		Cost:                Plus(m.Cost, next.Cost),
		Seconds:             Plus(m.Seconds, next.Seconds),
		MaxRepeat:           larger(m.MaxRepeat, next.MaxRepeat),
		RepeatStreak:        larger(m.RepeatStreak, next.RepeatStreak),
		IdleRepeats:         Plus(m.IdleRepeats, next.IdleRepeats),
		CallsPerTool:        plusEach(m.CallsPerTool, next.CallsPerTool),
		FilesReadBeforeEdit: Plus(m.FilesReadBeforeEdit, next.FilesReadBeforeEdit),
		FirstEditCall:       firstEdit,
		StoppedByItself:     combine(m.StoppedByItself, next.StoppedByItself, func(a, b bool) bool { return a && b }),
		CacheReadTokens:     m.CacheReadTokens + next.CacheReadTokens,
		CacheWriteTokens:    m.CacheWriteTokens + next.CacheWriteTokens,
		Discarded:           m.Discarded.plus(next.Discarded),
		FormatFaults:        m.FormatFaults + next.FormatFaults,
		FaultsRecovered:     m.FaultsRecovered.Plus(next.FaultsRecovered),
		FaultsCorrected:     m.FaultsCorrected.Plus(next.FaultsCorrected),
		ContextTrims:        m.ContextTrims + next.ContextTrims,
		LostRequests:        m.LostRequests + next.LostRequests,
		SilentTruncation:    m.SilentTruncation || next.SilentTruncation,
	}
}

func (m Measures) duplicates() *int {
	return combine(m.DuplicateRate, m.Calls, func(rate float64, calls int) int { return int(math.Round(rate * float64(calls))) })
}

func known[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

// combine is unknown if either part is.
func combine[A, B, C any](a *A, b *B, join func(A, B) C) *C {
	if a == nil || b == nil {
		return nil
	}
	return new(join(*a, *b))
}

// Plus adds two figures. The sum is unknown, nil, if either is.
func Plus[N int | float64](a, b *N) *N { return combine(a, b, func(a, b N) N { return a + b }) }

func larger(a, b *int) *int { return combine(a, b, func(a, b int) int { return max(a, b) }) }

func plusEach(a, b map[string]int) map[string]int {
	if a == nil || b == nil {
		return nil
	}
	total := maps.Clone(a)
	for key, n := range b {
		total[key] += n
	}
	return total
}

func share(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
