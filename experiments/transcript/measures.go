package transcript

import (
	"math"
)

// Measures sums up a ticket or a trial. Nil means unknown, which is not zero.
// To add a measure, add a field here and a row to Table below.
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
	RepeatStreak        *int           `json:"repeat_streak"` // the longest run of one call: the row longest_streak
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

	FaultsRecovered Faults `json:"faults_recovered,omitempty"` // the call was fixed and run
	FaultsCorrected Faults `json:"faults_corrected,omitempty"` // the model was asked again

	// SilentTruncation says that reported prompt tokens stopped growing while the conversation grew.
	SilentTruncation bool `json:"silent_truncation,omitempty"`
}

// Discarded is the spend on broken replies, and on work that a restart threw away. The experiment pays
// for it, but it is in none of the trial's other measures, and uses none of the trial's budget.
type Discarded struct {
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Cost         float64 `json:"cost_usd"` // the known part
}

// Table defines every measure. Records, rules, flags, reports, CSV and imports all work from it.
// A new row goes after the last stored one, so that no CSV column moves.
var Table = []*Measure{
	{
		Name:  "turns",
		field: func(m *Measures) any { return &m.Turns },
		read:  func(t *Transcript) float64 { return float64(len(t.Turns)) },
	},
	{
		Name: "calls", Needs: CallData, Title: "Calls", ShortTitle: "Calls", Rank: 8,
		field: func(m *Measures) any { return &m.Calls },
		read:  func(t *Transcript) float64 { return float64(t.counters.Calls) },
	},
	{
		Name: "edits", Needs: EditData, Title: "Edits", ShortTitle: "Edits", Rank: 3, Per: "calls",
		field: func(m *Measures) any { return &m.Edits },
		read:  func(t *Transcript) float64 { return float64(t.counters.Edits) },
	},
	{
		Name: "duplicate_rate", Unit: UnitShare, Needs: CallData, Title: "Duplicate calls", ShortTitle: "Dupes", Rank: 1,
		field: func(m *Measures) any { return &m.DuplicateRate },
		read:  func(t *Transcript) float64 { return t.counters.DuplicateRate },
		sum:   shareOfAllCalls,
	},
	{
		Name: "input_tokens", NotInRules: true,
		field: func(m *Measures) any { return &m.InputTokens },
		read:  func(t *Transcript) float64 { return unknownIf(t.spending.spend.TokensUnknown, t.spending.spend.Input) },
	},
	{
		Name: "output_tokens", NotInRules: true, Rank: 5, Per: "turns",
		field: func(m *Measures) any { return &m.OutputTokens },
		read:  func(t *Transcript) float64 { return unknownIf(t.spending.spend.TokensUnknown, t.spending.spend.Output) },
	},
	{
		Name: "cost_usd", Unit: UnitDollars, NotInRules: true,
		field: func(m *Measures) any { return &m.Cost },
		read: func(t *Transcript) float64 {
			return unknownIf(t.spending.spend.DollarsUnknown, t.spending.spend.Dollars)
		},
	},
	{
		Name: "seconds", Unit: UnitSeconds, Needs: TimeData, NotInRules: true, Rank: 9,
		field: func(m *Measures) any { return &m.Seconds },
		read:  func(t *Transcript) float64 { return t.counters.elapsed.Seconds() },
	},
	{
		Name: "max_repeat", Needs: CallData, Title: "Longest repeat",
		field: func(m *Measures) any { return &m.MaxRepeat },
		read:  func(t *Transcript) float64 { return float64(t.counters.MaxRepeat) },
		sum:   largest,
	},
	{
		Name: "longest_streak", storedAs: "repeat_streak", Needs: CallData,
		field: func(m *Measures) any { return &m.RepeatStreak },
		read:  func(t *Transcript) float64 { return float64(t.counters.longestStreak) },
		sum:   largest,
	},
	{
		Name: "idle_repeats", Needs: EditData, Rank: 2, Per: "calls",
		field: func(m *Measures) any { return &m.IdleRepeats },
		read:  func(t *Transcript) float64 { return float64(t.counters.IdleRepeats) },
	},
	{
		Name: "calls_per_tool", Unit: UnitCountsByName, Needs: CallData, NotInRules: true,
		field:      func(m *Measures) any { return &m.CallsPerTool },
		readCounts: func(t *Transcript) map[string]int { return t.counters.perTool },
	},
	{
		Name: "files_read_before_edit", Needs: EditData, Rank: 7,
		field: func(m *Measures) any { return &m.FilesReadBeforeEdit },
		read:  func(t *Transcript) float64 { return float64(len(t.counters.read)) },
	},
	{
		Name: "first_edit_call", Needs: EditData, NotInRules: true, Title: "First edit", Rank: 6,
		field: func(m *Measures) any { return &m.FirstEditCall },
		read:  func(t *Transcript) float64 { return unknownIf(t.counters.Edits == 0, t.counters.firstEdit) },
		sum:   firstEditOfTrial,
	},
	{
		Name: "stopped_by_itself", Unit: UnitBool, NotInRules: true, Title: "Stopped by itself",
		field: func(m *Measures) any { return &m.StoppedByItself },
		read: func(t *Transcript) float64 {
			return unknownIf(t.Outcome == "" || t.Outcome == Invalid, oneIf(t.Outcome == Finished))
		},
		sum: smallest,
	},
	{
		Name: "format_faults", NotInRules: true, Rank: 4, Per: "turns",
		field: func(m *Measures) any { return &m.FormatFaults },
		read:  func(t *Transcript) float64 { return float64(t.counters.faults.total) },
	},
	{
		Name: "lost_requests", NotInRules: true,
		field: func(m *Measures) any { return &m.LostRequests },
		read:  func(t *Transcript) float64 { return float64(t.spending.lost) },
	},
	{
		Name: "cache_read_tokens", NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.CacheReadTokens },
		read:  func(t *Transcript) float64 { return float64(t.spending.spend.CacheRead) },
	},
	{
		Name: "cache_write_tokens", NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.CacheWriteTokens },
		read:  func(t *Transcript) float64 { return float64(t.spending.spend.CacheWrite) },
	},
	{
		Name: "context_trims", NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.ContextTrims },
		read:  func(t *Transcript) float64 { return float64(len(t.Trims)) },
	},
	{
		Name: "faults_recovered", Unit: UnitCountsByName, NotInRules: true,
		field:      func(m *Measures) any { return &m.FaultsRecovered },
		readCounts: func(t *Transcript) map[string]int { return rekeyed[string](t.counters.faults.recovered) },
	},
	{
		Name: "faults_corrected", Unit: UnitCountsByName, NotInRules: true,
		field:      func(m *Measures) any { return &m.FaultsCorrected },
		readCounts: func(t *Transcript) map[string]int { return rekeyed[string](t.counters.faults.corrected) },
	},
	{
		Name: "discarded_usd", Unit: UnitDollars, NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.Discarded.Cost },
		read:  func(t *Transcript) float64 { return t.spending.discarded.Cost },
	},
	{
		Name: "discarded_input_tokens", NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.Discarded.InputTokens },
		read:  func(t *Transcript) float64 { return float64(t.spending.discarded.InputTokens) },
	},
	{
		Name: "discarded_output_tokens", NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.Discarded.OutputTokens },
		read:  func(t *Transcript) float64 { return float64(t.spending.discarded.OutputTokens) },
	},
	{
		Name: "silent_truncation", Unit: UnitBool, NotInRules: true, OmitZero: true,
		field: func(m *Measures) any { return &m.SilentTruncation },
		read:  func(t *Transcript) float64 { return oneIf(t.counters.truncated) },
		sum:   largest,
	},

	// These describe only the latest calls, so they have no field and are not stored.
	{Name: "calls_since_edit", Needs: EditData, read: func(t *Transcript) float64 { return float64(t.counters.CallsSinceEdit) }},
	{Name: "current_streak", Needs: CallData, read: func(t *Transcript) float64 { return float64(t.counters.CurrentStreak) }},
	{Name: "idle_streak", Needs: EditData, read: func(t *Transcript) float64 { return float64(t.counters.IdleStreak) }},
}

// operand is one side of a sum: a measure's value, and the measures that it came with.
type operand struct {
	value float64
	*Measures
}

func largest(a, b operand) float64  { return max(a.value, b.value) }
func smallest(a, b operand) float64 { return min(a.value, b.value) }

func shareOfAllCalls(a, b operand) float64 {
	callsA, callsB := number(a.Calls), number(b.Calls)
	return (math.Round(a.value*callsA) + math.Round(b.value*callsB)) / max(1, callsA+callsB)
}

// firstEditOfTrial numbers the calls from the start of the first ticket.
func firstEditOfTrial(a, b operand) float64 {
	if number(a.Edits) == 0 {
		return number(a.Calls) + b.value
	}
	return a.value
}
