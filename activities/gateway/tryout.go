package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

var (
	echoTool = Tool{Name: "echo", Description: "Repeat a word.", Parameters: []Parameter{{Name: "word"}}}
	idleTool = Tool{Name: "idle", Description: "Do nothing."} // for a rule to take away
)

// Tryout says what the arms of a model do to a conversation under way.
type Tryout struct {
	Says, Narrows bool // a rule adds a message; a rule takes tools away
	Trims         bool
}

const (
	trySystem = "Answer with a tool call."
	tryPrompt = `Call the echo tool with the word "ready". After its result, call it with the word "set".`
	tryResult = "Your word was repeated. This line is long enough for a trim to replace it with a note."
	tryOnward = `Now call the echo tool with the word "go".`
)

// Try holds a conversation of three turns with the model, and says how to mend what fails.
// The first turn must call a tool. Nothing is run. A scripted model is not asked, as its script knows only tickets.
func (g *Gateway) Try(ctx context.Context, model experiments.Model, tryout Tryout) error {
	e, err := g.endpoint(model.WithCap())
	if err != nil || e.inProcess() {
		return err
	}
	conversation, reviewer := e.converse([]Tool{echoTool, idleTool}, nil)
	if err := conversation.Start(trySystem, tryPrompt, ""); err != nil {
		return err
	}
	answer, err := g.tryTurn(ctx, e)
	if err != nil {
		return err
	}
	first := reviewer.review(answer)
	if err := judgeTry(first, answer.Cut, reviewer.inText); err != nil {
		return err
	}
	first = answered(first)
	if err := conversation.Add(first); err != nil {
		return err
	}
	if answer, err = g.tryTurn(ctx, e); err != nil {
		return fmt.Errorf("after a tool's result: %w", err)
	}
	change, err := tryout.apply(conversation, first, answered(reviewer.review(answer)))
	if err != nil {
		return err
	}
	if _, err = g.tryTurn(ctx, e); err != nil {
		return fmt.Errorf("after %s: %w", change, err)
	}
	return nil
}

// tryTurn adapts the request as a run would, but waits out no outage.
func (g *Gateway) tryTurn(ctx context.Context, e *endpoint) (protocol.Reply, error) {
	for {
		answer, failed := e.exchange(ctx, loadTime, min(g.stall, loadTime), nil)
		switch {
		case ctx.Err() != nil:
			return answer, ctx.Err()
		case failed == nil:
			return answer, nil
		case !e.adapt(failed):
			return answer, failedTry(failed)
		}
	}
}

// answered gives a turn what the model is to hear next.
func answered(turn transcript.Turn) transcript.Turn {
	for i, call := range turn.Calls {
		turn.Calls[i].Result = cmp.Or(call.Result, &transcript.Result{Output: tryResult})
	}
	if turn.Finishing() {
		turn.Correction = tryOnward
	}
	return turn
}

// apply adds the second turn to the conversation as the arms' trims and rules would leave it, and names what was done.
func (t Tryout) apply(conversation protocol.Conversation, first, second transcript.Turn) (change string, err error) {
	changes := []string{"a second turn"}
	if t.Trims {
		changes = append(changes, "a trim")
		cut, _ := trimmed(first, 0, transcript.Trim{Outputs: 1})
		err = cmp.Or(conversation.Start(trySystem, tryPrompt, ""), conversation.Add(cut))
	}
	if t.Says {
		changes = append(changes, "a rule's message")
		second.Fired = append(second.Fired, transcript.Firing{Action: transcript.Say, Message: tryOnward})
	}
	if t.Narrows {
		changes = append(changes, "a rule that takes a tool away")
		second.Fired = append(second.Fired, transcript.Firing{Action: transcript.Narrow, Tools: []string{echoTool.Name}})
		conversation.Offer(describeTools([]Tool{echoTool}))
	}
	return strings.Join(changes, " and "), cmp.Or(err, conversation.Add(second))
}

func failedTry(failed *failure) error {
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

func judgeTry(turn transcript.Turn, cut, inText bool) error {
	switch {
	case slices.ContainsFunc(turn.Calls, func(call transcript.Call) bool { return !call.Malformed }):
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
