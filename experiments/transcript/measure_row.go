package transcript

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Measure is one row of Table. Only Name and a way to read it are required.
type Measure struct {
	Name     string // in conditions, records and CSV
	storedAs string // replaces Name in records and CSV, whose names never change
	Unit     Unit
	Needs    Data // the measure is unknown for a transcript that lacks this

	// NotInRules hides the measure from rules. Set it unless the value is known at every turn
	// and follows from the turns alone: a rule must fire alike in a run, after a restart and in a replay.
	NotInRules bool

	OmitZero   bool   // CSV leaves the cell empty for 0
	Title      string // if set, the report shows each arm's mean under this title
	ShortTitle string // if set, the table of trials has a column with this title

	// If Rank is set, the report tests whether the measure separates passes from failures, and lists
	// ties in this order. Set it sparingly: each such measure raises the evidence that the others need.
	Rank int
	Per  string // the measure by which it is divided for that test, if any

	// Inside this package, a value is a float64: NaN for unknown, and 1 for true. Sums then stay unknown by themselves.
	field      func(*Measures) any              // points to the field that stores it
	read       func(*Transcript) float64        // should take constant time, since rules call it at every turn
	readCounts func(*Transcript) map[string]int // replaces read for UnitCountsByName
	sum        func(a, b operand) float64       // joins the tickets so far with the next; by default it adds
}

// Unit says how a measure is typed in conditions, formatted and parsed.
type Unit int

// The units.
const (
	UnitCount Unit = iota
	UnitShare      // from 0 to 1
	UnitDollars
	UnitSeconds
	UnitBool
	UnitCountsByName
)

// Stored lists the measures that have a field in Measures.
var Stored = lists.Filter(Table, func(m *Measure) bool { return m.field != nil })

// MeasureNamed finds a row by its Name or its Key. It panics if there is none.
func MeasureNamed(name string) *Measure {
	return Table[slices.IndexFunc(Table, func(m *Measure) bool { return m.Name == name || m.Key() == name })]
}

// Key is the measure's name in records and CSV.
func (m *Measure) Key() string { return cmp.Or(m.storedAs, m.Name) }

// Variable reads the measure as conditions see it: an int, a float64, a bool or a
// map[string]int. An unknown value has the same type, and must not be used.
func (m *Measure) Variable(t *Transcript) (value any, known bool) {
	known = !t.Lacks(m.Needs)
	if m.Unit == UnitCountsByName {
		return m.readCounts(t), known
	}
	n := m.read(t)
	known = known && !math.IsNaN(n)
	switch m.Unit {
	case UnitCount:
		return int(n), known
	case UnitBool:
		return n == 1, known
	}
	return n, known
}

// Of gives the stored value of a measure that is one number. True is 1.
func (m *Measure) Of(all *Measures) (value float64, known bool) {
	value = m.get(all)
	return value, !math.IsNaN(value)
}

func (m *Measure) get(all *Measures) float64 {
	switch field := m.field(all).(type) {
	case *int:
		return float64(*field)
	case *float64:
		return *field
	case *bool:
		return oneIf(*field)
	case **int:
		return number(*field)
	case **float64:
		return number(*field)
	case **bool:
		if *field != nil {
			return oneIf(**field)
		}
	}
	return math.NaN()
}

// Set stores the value of a measure that is one number. It ignores NaN.
func (m *Measure) Set(all *Measures, value float64) {
	if math.IsNaN(value) {
		return
	}
	switch field := m.field(all).(type) {
	case *int:
		*field = int(value)
	case *float64:
		*field = value
	case *bool:
		*field = value == 1
	case **int:
		*field = new(int(value))
	case **float64:
		*field = new(value)
	case **bool:
		*field = new(value == 1)
	}
}

// CountsOf gives the stored value of a measure in UnitCountsByName. It is nil if that is unknown.
func (m *Measure) CountsOf(all *Measures) map[string]int {
	if faults, ok := m.field(all).(*Faults); ok {
		return rekeyed[string](*faults)
	}
	return *m.field(all).(*map[string]int)
}

// SetCounts stores a copy of the value of a measure in UnitCountsByName.
func (m *Measure) SetCounts(all *Measures, counts map[string]int) {
	switch field := m.field(all).(type) {
	case *map[string]int:
		*field = rekeyed[string](counts)
	case *Faults:
		if len(counts) > 0 {
			*field = rekeyed[Fault](counts)
		}
	}
}

// Measures sums up the ticket so far, without going over its turns again.
func (t *Transcript) Measures() (all Measures) {
	for _, m := range Stored {
		switch {
		case t.Lacks(m.Needs):
		case m.Unit == UnitCountsByName:
			m.SetCounts(&all, m.readCounts(t))
		default:
			m.Set(&all, m.read(t))
		}
	}
	return all
}

// Sum adds up the tickets of a trial. A call is a repeat only within its
// ticket, and a figure that one ticket lacks is unknown for the trial.
func Sum(tickets []Measures) Measures {
	if len(tickets) == 0 {
		return new(Transcript).Measures()
	}
	total := tickets[0]
	for _, next := range tickets[1:] {
		sofar := total
		total = Measures{}
		for _, m := range Stored {
			m.add(&total, &sofar, &next)
		}
	}
	return total
}

func (m *Measure) add(total, a, b *Measures) {
	switch {
	case m.sum != nil:
		m.Set(total, m.sum(operand{m.get(a), a}, operand{m.get(b), b}))
	case m.Unit != UnitCountsByName:
		m.Set(total, m.get(a)+m.get(b))
	case m.CountsOf(a) != nil && m.CountsOf(b) != nil:
		counts := maps.Clone(m.CountsOf(a))
		for name, n := range m.CountsOf(b) {
			counts[name] += n
		}
		m.SetCounts(total, counts)
	}
}

// Or keeps the figures that m states, and takes all else from measured. A field that cannot be nil states nothing by being 0.
func (m Measures) Or(measured Measures) Measures {
	var unstated Measures
	for _, measure := range Stored {
		if value := measure.get(&m); value != measure.get(&unstated) {
			measure.Set(&measured, value)
		}
	}
	return measured
}

// WithCachedInput adds the cached tokens to the input if the source left them out, which shows when they exceed it.
func (m Measures) WithCachedInput() Measures {
	if m.InputTokens != nil && m.CacheReadTokens > *m.InputTokens {
		m.InputTokens = new(*m.InputTokens + m.CacheReadTokens)
	}
	return m
}

// Plus adds two figures. The sum is unknown, nil, if either is.
func Plus[N int | float64](a, b *N) *N {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func number[N int | float64](value *N) float64 {
	if value == nil {
		return math.NaN()
	}
	return float64(*value)
}

func unknownIf[N int | float64](unknown bool, value N) float64 {
	if unknown {
		return math.NaN()
	}
	return float64(value)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// rekeyed copies counts to another type of key. The copy is never nil.
func rekeyed[To, From ~string](counts map[From]int) map[To]int {
	copied := make(map[To]int, len(counts))
	for name, n := range counts {
		copied[To(name)] = n
	}
	return copied
}
