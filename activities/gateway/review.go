package gateway

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// maxFaultyTurns is how many unusable turns in a row end a ticket.
const maxFaultyTurns = 5

const (
	notRun         = "This call was not run: "
	cutCorrection  = "Your reply was cut off by the output limit. Carry on in smaller steps."
	textCorrection = "Your tool call came as text, so it was not run. Send it as a real tool call. " +
		"If you have finished, say so in plain words."
)

var (
	// callMarkup matches the call syntax of common chat templates, unless it is quoted as code.
	callMarkup = regexp.MustCompile("(?:^|[^`])" +
		`(?:<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|<\|tool_call|<\|python_tag\|>|to=functions\.)`)
	callName      = regexp.MustCompile(`"(?:name|tool)"\s*:\s*"([\w-]+)"`)
	callArguments = regexp.MustCompile(`"(?:arguments|parameters|input)"\s*:`)
)

// reviewer turns what is wrong with a reply into corrections for the model.
type reviewer struct {
	tools []Tool
	ids   map[string]bool // of every call so far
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

func (r reviewer) review(answer reply) transcript.Turn {
	turn := answer.Turn
	switch {
	case turn.Refused:
		turn.Calls = nil
	case len(turn.Calls) > 0:
		for i := range turn.Calls {
			r.name(&turn.Calls[i])
			r.check(&turn.Calls[i], answer.cut)
		}
	case answer.cut:
		turn.Correction = cutCorrection
	case answer.meantCall || r.holdsCall(turn.Text) || callMarkup.MatchString(answer.reasoning):
		turn.Correction = textCorrection
	}
	return turn
}

// name gives the call an id of its own. Ids come from the server, so a
// correction would not help: the call still runs.
func (r reviewer) name(call *transcript.Call) {
	for n := len(r.ids); call.ID == "" || r.ids[call.ID]; n++ {
		call.ID, call.Renamed = fmt.Sprintf("call%05d", n), true
	}
	r.ids[call.ID] = true
}

func (r reviewer) check(call *transcript.Call, cut bool) {
	fault := r.fault(*call)
	if fault == "" {
		return
	}
	advice := "Correct it and call again."
	if cut {
		advice = cutCorrection
	}
	call.Malformed = true
	call.Result = &transcript.Result{Output: notRun + fault + ". " + advice, ExitCode: 2}
}

func (r reviewer) fault(call transcript.Call) string {
	for _, tool := range r.tools {
		if tool.Name == call.Tool {
			return tool.fault(call.Arguments)
		}
	}
	return fmt.Sprintf("there is no tool named %.80q; the tools are %s", call.Tool, strings.Join(toolNames(r.tools), ", "))
}

func (r reviewer) holdsCall(text string) bool {
	if callMarkup.MatchString(text) {
		return true
	}
	return callArguments.MatchString(text) && slices.ContainsFunc(callName.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return slices.ContainsFunc(r.tools, func(tool Tool) bool { return tool.Name == match[1] })
	})
}

func isEmpty(turn transcript.Turn) bool {
	return turn.Finishing() && !turn.Refused && strings.TrimSpace(turn.Text) == ""
}

func isUsable(turn transcript.Turn) bool {
	return turn.Finishing() || slices.ContainsFunc(turn.Calls, func(call transcript.Call) bool { return !call.Malformed })
}

// keepsFaulting reports whether the model has had its chances to correct itself.
func keepsFaulting(turns []transcript.Turn) bool {
	return len(turns) >= maxFaultyTurns && !slices.ContainsFunc(turns[len(turns)-maxFaultyTurns:], isUsable)
}
