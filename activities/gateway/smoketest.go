package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

var (
	echoTool = Tool{Name: "echo", Description: "Repeat a word.", Parameters: []Parameter{{Name: "word"}}}
	idleTool = Tool{Name: "idle", Description: "Do nothing."} // for a rule to take away
)

// SmokeOptions says which changes the model's arms make to a running conversation.
type SmokeOptions struct {
	Says, Narrows bool // a rule adds a message; a rule takes tools away
	Trims         bool
}

const (
	smokeSystem = "Answer with a tool call."
	smokePrompt = `Call the echo tool with the word "ready". After its result, call it with the word "set".`
	smokeResult = "Your word was repeated. This line is long enough for a trim to replace it with a note."
	smokeNext   = `Now call the echo tool with the word "go".`
)

// SmokeTest holds a conversation of three turns with the model, and says how to fix what fails. The first turn must
// call a tool, which is not run. A scripted model is skipped, as its script knows only tickets.
func (g *Gateway) SmokeTest(ctx context.Context, model experiments.Model, options SmokeOptions) error {
	e, err := g.endpoint(model.WithCap())
	if err != nil || e.inProcess() {
		return err
	}
	conversation, reviewer := e.startConversation([]Tool{echoTool, idleTool}, nil)
	if err := conversation.Start(smokeSystem, smokePrompt, ""); err != nil {
		return err
	}
	answer, err := g.smokeTurn(ctx, e)
	if err != nil {
		return err
	}
	first := reviewer.review(answer)
	if err := checkFirstTurn(first, answer.Cut, reviewer.inText); err != nil {
		return err
	}
	first = withResults(first)
	if err := conversation.Add(first); err != nil {
		return err
	}
	if answer, err = g.smokeTurn(ctx, e); err != nil {
		return fmt.Errorf("after a tool's result: %w", err)
	}
	change, err := options.apply(conversation, first, withResults(reviewer.review(answer)))
	if err != nil {
		return err
	}
	if _, err = g.smokeTurn(ctx, e); err != nil {
		return fmt.Errorf("after %s: %w", change, err)
	}
	return nil
}

// smokeTurn adapts the request as a run would, but does not wait out an outage.
func (g *Gateway) smokeTurn(ctx context.Context, e *endpoint) (protocol.Reply, error) {
	for {
		answer, failed := e.exchange(ctx, loadTime, min(g.stall, loadTime), nil)
		switch {
		case ctx.Err() != nil:
			return answer, ctx.Err()
		case failed == nil:
			return answer, nil
		case !e.adapt(failed):
			return answer, smokeError(failed)
		}
	}
}

// withResults adds made-up results to a turn, or a prompt to go on.
func withResults(turn transcript.Turn) transcript.Turn {
	for i, call := range turn.Calls {
		turn.Calls[i].Result = cmp.Or(call.Result, &transcript.Result{Output: smokeResult})
	}
	if turn.Finishing() {
		turn.Correction = smokeNext
	}
	return turn
}

// apply adds the second turn to the conversation with the arms' trims and rules applied, and describes them for errors.
func (o SmokeOptions) apply(conversation protocol.Conversation, first, second transcript.Turn) (change string, err error) {
	changes := []string{"a second turn"}
	if o.Trims {
		changes = append(changes, "a trim")
		cut, _ := trimmed(first, 0, transcript.Trim{Outputs: 1})
		err = cmp.Or(conversation.Start(smokeSystem, smokePrompt, ""), conversation.Add(cut))
	}
	if o.Says {
		changes = append(changes, "a rule's message")
		second.Fired = append(second.Fired, transcript.Firing{Action: transcript.Say, Message: smokeNext})
	}
	if o.Narrows {
		changes = append(changes, "a rule that takes a tool away")
		second.Fired = append(second.Fired, transcript.Firing{Action: transcript.Narrow, Tools: []string{echoTool.Name}})
		conversation.Offer(describeTools([]Tool{echoTool}))
	}
	return strings.Join(changes, " and "), cmp.Or(err, conversation.Add(second))
}

func smokeError(failed *failure) error {
	switch {
	case failed.fix != "":
		return failed.fatal()
	case failed.unparsed:
		return fatalf("%s; use the chat template made for this model, or add calls: text to the model", failed.cause)
	case failed.outcome == transcript.TimeLimit:
		return fatalf("the model gave no reply in %s; see whether its server is overloaded", loadTime)
	case failed.outcome == transcript.ContextLimit:
		return fatalf("%s; lower max_tokens, or give the server a larger context", failed.cause)
	case failed.transient:
		return fatalf("%s; see that the server is running at the model's url, and try again", failed.cause)
	}
	return fatalf("%s; correct the model's settings", failed.cause)
}

func checkFirstTurn(turn transcript.Turn, cut, inText bool) error {
	switch {
	case hasValidCall(turn):
		return nil
	case cut:
		return fatalf("the model reached its output cap before it called a tool; raise max_tokens")
	case inText:
		return fatalf("the model did not write a tool call in the text format that it was shown; choose a more capable model")
	case len(turn.Calls) > 0:
		return fatalf("the model's tool call was malformed; use the chat template made for this model, or choose another model")
	case turn.Correction != "":
		return fatalf("the model wrote its tool call as text; turn on the server's tool call parser for this model " +
			"(--jinja in llama.cpp, --tool-call-parser in vLLM)")
	}
	return fatalf("the model was asked for a tool call and made none; turn on tool calling in the server, or add calls: text to the model")
}
