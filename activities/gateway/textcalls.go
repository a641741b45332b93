package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/calltext"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	callForm         = "<function=TOOL>\n<parameter=NAME>VALUE</parameter>\n</function>"
	callInstructions = "To call a tool, end your reply with the call, in this form, with one parameter tag for each argument:\n" + callForm +
		"\nWrite values as they are, without quotes or escapes. The result comes in the next message. The tools are:"
)

// startConversation makes a conversation with these tools the endpoint's source. It returns it with a reviewer for its replies.
func (e *endpoint) startConversation(tools []Tool, turns []transcript.Turn) (protocol.Conversation, reviewer) {
	conversation, r := e.protocol.NewConversation(e.model), newReviewer(tools, turns)
	if r.inText = e.model.Calls == experiments.TextCalls; r.inText {
		conversation = textCalls{conversation, tools}
	}
	conversation.Offer(describeTools(tools))
	e.source = conversation
	return conversation, r
}

// textCalls carries tools, calls and results in the plain messages of any protocol.
type textCalls struct {
	protocol.Conversation
	tools []Tool
}

// Offer does nothing, so that the system prompt stays the same for the prompt cache. Add tells the model when tools are taken away.
func (textCalls) Offer([]protocol.Tool) {}

func (t textCalls) OffersOnly(names []string) bool { return t.Added(protocol.ToolsLeft(names)) }

func (t textCalls) Start(system, prompt, cacheKey string) error {
	lines := []string{system, "", callInstructions}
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
	return t.Conversation.Start(strings.Join(lines, "\n"), prompt, cacheKey)
}

func (t textCalls) Add(turn transcript.Turn) error {
	said, answer := []string{turn.Text}, []string{}
	for _, call := range turn.Calls {
		sent := protocol.WellFormed(call)
		said = append(said, calltext.Write(calltext.Call{Tool: sent.Tool, Arguments: sent.Arguments}))
		answer = append(answer, fmt.Sprintf("<result of=%s>\n%s\n</result>", sent.Tool, call.Result.Output))
	}
	answer = append(answer, turn.Answer())
	for _, firing := range turn.Fired {
		if firing.Action == transcript.Narrow && firing.Message != protocol.ToolsLeft(firing.Tools) {
			answer = append(answer, protocol.ToolsLeft(firing.Tools))
		}
	}
	return t.Conversation.Add(transcript.Turn{Text: paragraphs(said), Extra: turn.Extra, Correction: paragraphs(answer)})
}

func paragraphs(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
