package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// tryTime allows for a local server that has yet to load its model.
const tryTime = 5 * time.Minute

var echoTool = Tool{Name: "echo", Description: "Repeat a word.", Parameters: []Parameter{{Name: "word"}}}

// TryTool asks the model for one tool call, and says how to mend it if none
// comes. Nothing is run. A scripted model is not asked, as its script knows only tickets.
func (g *Gateway) TryTool(ctx context.Context, model experiments.Model) error {
	e, err := g.endpoint(model)
	if err != nil || e.inProcess() {
		return err
	}
	tools := []Tool{echoTool}
	reviewer := e.equip(tools, nil)
	e.protocol.offer(tools)
	if err := e.protocol.start("Answer with a tool call.", `Call the echo tool with the word "ready".`, ""); err != nil {
		return err
	}
	answer, failed := e.exchange(ctx, tryTime, min(g.stall, tryTime))
	for failed != nil && failed.fix == "" && !failed.transient && e.protocol.adapt(failed.cause) {
		answer, failed = e.exchange(ctx, tryTime, min(g.stall, tryTime))
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failed != nil:
		return failedTry(failed)
	}
	return judgeTry(reviewer.review(answer), answer.cut, reviewer.inText)
}

func failedTry(failed *failure) error {
	switch {
	case failed.fix != "":
		return failed.fatal()
	case failed.unparsed:
		return fatalf("%s; use the chat template made for this model, or add calls: text to the model", failed.cause)
	case failed.outcome == transcript.TimeLimit:
		return fatalf("the model gave no reply in %s; see whether its server is overloaded", tryTime)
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
