package transcript

import "cmp"

// Fault is a way in which a model or its server broke the tool-calling protocol.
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
	total := rekeyed[Fault](f)
	for kind, n := range more {
		total[kind] += n
	}
	return total
}

// faultCounter counts a conversation's format faults. Its maps are replaced, never
// changed, so copies of a transcript may share them.
type faultCounter struct {
	total                int
	recovered, corrected Faults
}

func (f *faultCounter) count(among *Faults, kind Fault) {
	f.total++
	*among = among.Plus(Faults{cmp.Or(kind, OtherFault): 1})
}

func (f *faultCounter) addCall(call *Call) {
	switch {
	case call.Malformed:
		f.count(&f.corrected, call.Fault)
	case call.Fault != "" || call.Renamed:
		f.count(&f.recovered, cmp.Or(call.Fault, BadCallID))
	}
}
