package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/calltext"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// maxFaultyTurns is how many unusable turns in a row end a ticket.
const maxFaultyTurns = 5

const (
	notRun         = "This call was not run: "
	cutCorrection  = "Your reply was cut off by the output limit. Carry on in smaller steps."
	orFinish       = " If you have finished, say so in plain words."
	textCorrection = "Your tool call came as text, so it was not run. Send it as a real tool call." + orFinish
	formCorrection = "Your tool call was not run. Write it whole, in this form, and end your reply there:\n" + callForm + "\n" + orFinish
)

var (
	callName      = regexp.MustCompile(`"(?:name|tool)"\s*:\s*"([\w-]+)"`)
	callArguments = regexp.MustCompile(`"(?:arguments|parameters|input)"\s*:`)
	inlineCode    = regexp.MustCompile("```+|`[^`\\n]+`")
)

// reviewer repairs a reply's tool calls where their meaning is unambiguous. Other faults become corrections for the model.
type reviewer struct {
	tools  []Tool
	ids    map[string]bool // of every call so far
	inText bool            // the model was asked to write its calls as text
}

func newReviewer(tools []Tool, turns []transcript.Turn) reviewer {
	r := reviewer{tools: tools, ids: map[string]bool{}}
	for _, turn := range turns {
		for _, call := range turn.Calls {
			r.ids[call.ID] = true
		}
	}
	return r
}

func (r reviewer) review(answer protocol.Reply) transcript.Turn {
	turn := answer.Turn
	switch {
	case turn.Refused:
		turn.Calls = nil
	case len(turn.Calls) > 0:
		for i := range turn.Calls {
			call := &turn.Calls[i]
			call.Renamed = r.assignID(call)
			// Some servers close the JSON of a call that was cut, so it may look whole.
			r.check(call, answer.Cut && i == len(turn.Calls)-1)
		}
	case turn.Correction != "": // corrected already
	case answer.Cut:
		turn.Correction, turn.Fault = cutCorrection, transcript.CutOff
	default:
		r.lookForCalls(&turn, answer)
	}
	return turn
}

// lookForCalls reviews a whole reply in which the server found no call.
func (r reviewer) lookForCalls(turn *transcript.Turn, answer protocol.Reply) {
	thought, said := calltext.SplitThought(turn.Text)
	silent := strings.TrimSpace(said) == ""
	inText, inReasoning := calltext.Read(said), calltext.Read(answer.Reasoning+thought)
	switch {
	case r.areCalls(inText):
		turn.Text = strings.TrimSuffix(turn.Text, said) + inText.Prose
		r.adopt(turn, inText.Calls, transcript.CallInText)
	case inText.Unclear || r.namesCall(said):
		r.correct(turn, transcript.CallInText)
	case silent && r.areCalls(inReasoning):
		turn.Text = ""
		r.adopt(turn, inReasoning.Calls, transcript.CallInReasoning)
	case inReasoning.Unclear || r.areCalls(inReasoning):
		r.correct(turn, transcript.CallInReasoning)
	case answer.MeantCall:
		r.correct(turn, transcript.MissingCall)
	case silent:
		turn.Text = ""
	}
}

// areCalls reports whether the text held calls. Plain JSON counts only if it names one of the tools.
func (r reviewer) areCalls(reading calltext.Reading) bool {
	return slices.ContainsFunc(reading.Calls, func(call calltext.Call) bool {
		_, known := findTool(r.tools, call.Tool)
		return known || !reading.Bare
	})
}

// namesCall reports whether a text has JSON that looks like a tool call, outside inline code.
func (r reviewer) namesCall(text string) bool {
	text = inlineCode.ReplaceAllString(text, "")
	return callArguments.MatchString(text) && slices.ContainsFunc(callName.FindAllStringSubmatch(text, -1), func(match []string) bool {
		_, known := findTool(r.tools, match[1])
		return known
	})
}

func (r reviewer) adopt(turn *transcript.Turn, found []calltext.Call, fault transcript.Fault) {
	if r.inText && fault == transcript.CallInText {
		fault = ""
	}
	for _, written := range found {
		call := transcript.Call{Tool: written.Tool, Arguments: written.Arguments}
		r.assignID(&call)
		r.check(&call, false)
		if !call.Malformed {
			call.Fault = fault
		}
		turn.Calls = append(turn.Calls, call)
	}
}

func (r reviewer) correct(turn *transcript.Turn, fault transcript.Fault) {
	turn.Correction, turn.Fault = textCorrection, fault
	if r.inText {
		turn.Correction = formCorrection
	}
}

// assignID gives the call a unique id if it lacks one, and reports whether it did. Ids come from the server, so the model is
// not corrected and the call still runs. Mistral's template accepts only ids of nine letters and digits.
func (r reviewer) assignID(call *transcript.Call) (renamed bool) {
	for n := len(r.ids); call.ID == "" || r.ids[call.ID]; n++ {
		call.ID, renamed = fmt.Sprintf("call%05d", n), true
	}
	r.ids[call.ID] = true
	return renamed
}

// check repairs a call so that it can run, or else gives it a result that says why it cannot.
func (r reviewer) check(call *transcript.Call, cut bool) {
	if cut {
		markMalformed(call, transcript.CutOff, "it may be incomplete. "+cutCorrection)
		return
	}
	const advice = ". Correct it and call again."
	tool, known := findTool(r.tools, call.Tool)
	if !known {
		markMalformed(call, transcript.BadToolName,
			fmt.Sprintf("there is no tool named %.80q; the tools are %s", call.Tool, strings.Join(toolNames(r.tools), ", "))+advice)
		return
	}
	if tool.Name != call.Tool {
		call.Tool, call.Fault = tool.Name, transcript.BadToolName
	}
	arguments, fault, problem := tool.repair(call.Arguments)
	if problem != "" {
		markMalformed(call, fault, problem+advice)
		return
	}
	call.Arguments, call.Fault = arguments, cmp.Or(call.Fault, fault)
}

func markMalformed(call *transcript.Call, fault transcript.Fault, reason string) {
	call.Malformed, call.Fault = true, fault
	call.Result = &transcript.Result{Output: notRun + reason, ExitCode: 2}
}

func isEmpty(turn transcript.Turn) bool {
	return turn.Finishing() && !turn.Refused && strings.TrimSpace(turn.Text) == ""
}

func isUsable(turn transcript.Turn) bool {
	return turn.Finishing() || hasValidCall(turn)
}

func hasValidCall(turn transcript.Turn) bool {
	return slices.ContainsFunc(turn.Calls, func(call transcript.Call) bool { return !call.Malformed })
}

// keepsFaulting reports whether the last maxFaultyTurns turns were all unusable.
func keepsFaulting(turns []transcript.Turn) bool {
	return len(turns) >= maxFaultyTurns && !slices.ContainsFunc(turns[len(turns)-maxFaultyTurns:], isUsable)
}
