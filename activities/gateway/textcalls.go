package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/calltext"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	callForm   = "<function=TOOL>\n<parameter=NAME>VALUE</parameter>\n</function>"
	callLesson = "To call a tool, end your reply with the call, in this form, with one parameter tag for each argument:\n" + callForm +
		"\nWrite values as they are, without quotes or escapes. The result comes in the next message. The tools are:"
)

// equip readies the protocol for a conversation with these tools, and returns the reviewer of its replies.
func (e *endpoint) equip(tools []Tool, turns []transcript.Turn) reviewer {
	r := newReviewer(tools, turns)
	if r.inText = e.model.Calls == experiments.TextCalls; r.inText {
		e.protocol = textCalls{e.protocol, tools}
	}
	return r
}

// textCalls carries tools, calls and results in the plain messages of any protocol.
type textCalls struct {
	protocol
	tools []Tool
}

// offer leaves the system prompt as it is, for the prompt cache. add says when tools are taken away.
func (textCalls) offer([]Tool) {}

func (t textCalls) offersOnly(names []string) bool { return t.added(toolsLeft(names)) }

func toolsLeft(names []string) string {
	return "From here on, the only tools are " + strings.Join(names, ", ") + "."
}

func (t textCalls) start(system, prompt, cacheKey string) error {
	lines := []string{system, "", callLesson}
	for _, tool := range t.tools {
		lines = append(lines, tool.Name+": "+tool.Description)
		for _, p := range tool.Parameters {
			line := "  parameter " + p.Name
			if p.Optional {
				line += " (optional)"
			}
			lines = append(lines, strings.TrimSuffix(line+": "+p.Description, ": "))
		}
	}
	return t.protocol.start(strings.Join(lines, "\n"), prompt, cacheKey)
}

func (t textCalls) add(turn transcript.Turn) error {
	said, answer := []string{turn.Text}, []string{}
	for _, call := range turn.Calls {
		sent := wellFormed(call).Function
		said = append(said, calltext.Write(calltext.Call{Tool: sent.Name, Arguments: sent.Arguments}))
		answer = append(answer, fmt.Sprintf("<result of=%s>\n%s\n</result>", sent.Name, call.Result.Output))
	}
	answer = append(answer, turn.Answer())
	for _, firing := range turn.Fired {
		if firing.Action == transcript.Narrow && firing.Message != toolsLeft(firing.Tools) {
			answer = append(answer, toolsLeft(firing.Tools))
		}
	}
	return t.protocol.add(transcript.Turn{Text: paragraphs(said), Extra: turn.Extra, Correction: paragraphs(answer)})
}

func paragraphs(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
