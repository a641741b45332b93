package transcript

import "cmp"

// Fault is a kind of departure from the protocol, by a model or its server.
type Fault string

// The kinds of format fault.
const (
	CallInText      Fault = "call_in_text"
	CallInReasoning Fault = "call_in_reasoning"
	MissingCall     Fault = "missing_call"  // the finish reason promised one
	UnparsedCall    Fault = "unparsed_call" // the server failed on its own model's call
	BadToolName     Fault = "tool_name"
	BadEncoding     Fault = "argument_encoding"
	BadArgument     Fault = "argument_value"
	BadCallID       Fault = "call_id"
	CutOff          Fault = "cut_off"
	EmptyReply      Fault = "empty_reply"
	OtherFault      Fault = "other" // its kind was not recorded
)

// Faults counts format faults by kind. It is nil when there are none.
type Faults map[Fault]int

// Plus adds up two counts, changing neither.
func (f Faults) Plus(more Faults) Faults {
	if len(f)+len(more) == 0 {
		return nil
	}
	total := Faults{}
	for _, part := range []Faults{f, more} {
		for kind, n := range part {
			total[kind] += n
		}
	}
	return total
}

// faults tallies a conversation's format faults. Its maps are replaced, never
// changed, so measures and copies of a transcript may share them.
type faults struct {
	total                int
	recovered, corrected Faults
}

func (f *faults) count(among *Faults, kind Fault) {
	f.total++
	*among = among.Plus(Faults{cmp.Or(kind, OtherFault): 1})
}

func (f *faults) addCall(call *Call) {
	switch {
	case call.Malformed:
		f.count(&f.corrected, call.Fault)
	case call.Fault != "" || call.Renamed:
		f.count(&f.recovered, cmp.Or(call.Fault, BadCallID))
	}
}
