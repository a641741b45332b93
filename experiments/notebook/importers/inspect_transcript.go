package importers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
)

// inspectConverter turns a sample into a transcript.
type inspectConverter struct {
	inspectSample
	limit *sizeLimit
	err   error // once set, attachments are left unresolved

	turns   []transcript.Turn
	calls   map[string]*transcript.Call // the latest with each id
	untimed bool
}

// transcript prefers the events, since the messages may have been shortened.
func (t *inspectConverter) transcript() *transcript.Transcript {
	t.calls = map[string]*transcript.Call{}
	t.readEvents()
	fromMessages := len(t.turns) == 0
	var system, prompt []string
	opening := true
	for _, message := range t.messages {
		switch role := message.Get("role").Str; {
		case role == "system" && opening:
			system = append(system, messageText(t.resolved(message).Get("content")))
		case role == "user" && opening:
			prompt = append(prompt, messageText(t.resolved(message).Get("content")))
		case role == "assistant":
			// Replies that were given with the input are examples, and not the model's.
			if opening = opening && message.Get("source").Str == "input"; fromMessages && !opening {
				t.reply(message, transcript.Turn{})
			}
		case role == "tool":
			t.answer(message.Get("tool_call_id").Str, message.Get("content"), message.Get("error"), 0)
		}
	}
	if len(prompt)+len(t.turns) == 0 {
		return nil
	}
	gaps := transcript.Gaps{Edits: true, ExitCodes: true, Time: t.untimed || fromMessages}
	read := transcript.FromTurns(cmp.Or(strings.Join(prompt, "\n\n"), t.input()), t.turns, t.outcome(), gaps)
	read.System = strings.Join(system, "\n\n")
	return read
}

// input is the sample's question, without the ids that its messages get anew in each run.
func (t *inspectConverter) input() string {
	var texts []string
	for _, part := range t.resolved(t.fields["input"]).Array() {
		texts = append(texts, cmp.Or(part.Str, messageText(part.Get("content"))))
	}
	return strings.Join(texts, "\n\n")
}

// readEvents skips the model calls that scorers and tools made.
func (t *inspectConverter) readEvents() {
	aside, scoring := map[string]bool{}, false
	for _, event := range t.events {
		field := event.Map()
		kind := field["event"].Str
		switch {
		case kind == "span_begin":
			aside[field["id"].Str] = aside[field["parent_id"].Str] || slices.Contains([]string{"scorers", "scorer", "tool"}, field["type"].Str)
		case kind == "step" && field["type"].Str == "scorer": // before there were spans
			scoring = field["action"].Str == "begin"
		case field["pending"].Bool():
		case kind == "tool":
			t.answer(field["id"].Str, field["result"], field["error"], t.ended(field))
		case kind == "model" && !scoring && !aside[field["span_id"].Str] && isAgentReply(field):
			if message := field["output"].Get("choices.0.message"); message.Exists() {
				t.reply(message, transcript.Turn{Charge: inspectCharge(field["output"].Get("usage")), At: t.ended(field)})
			}
		}
	}
}

// isAgentReply is false for a failed request, and for one that a newer log attributes to something other than the agent.
func isAgentReply(event map[string]gjson.Result) bool {
	return event["error"].Str == "" && cmp.Or(event["origin"].Str, "agent") == "agent"
}

// ended is the sample's working time at the end of an event.
func (t *inspectConverter) ended(event map[string]gjson.Result) time.Duration {
	start, took := loosejson.Amount(event["working_start"]), loosejson.Amount(event["working_time"])
	if start == nil {
		t.untimed = true
		return 0
	}
	return agentTime(*start + *cmp.Or(took, new(0.0)))
}

func (t *inspectConverter) reply(message gjson.Result, turn transcript.Turn) {
	message = t.resolved(message)
	turn.Text = messageText(message.Get("content"))
	for _, call := range message.Get("tool_calls").Array() {
		turn.Calls = append(turn.Calls, transcript.Call{
			ID: call.Get("id").Str, Tool: call.Get("function").Str, Arguments: cmp.Or(call.Get("arguments|@ugly").Raw, "{}"),
		})
	}
	for i := range turn.Calls {
		t.calls[turn.Calls[i].ID] = &turn.Calls[i]
	}
	t.turns = append(t.turns, turn)
}

// answer gives a call its result, unless it has one.
func (t *inspectConverter) answer(id string, output, failure gjson.Result, at time.Duration) {
	call := t.calls[id]
	if call == nil || call.Result != nil {
		return
	}
	call.Result = &transcript.Result{Output: messageText(t.resolved(output)), At: at}
	if failure = t.resolved(failure); failure.IsObject() {
		kind := failure.Get("type").Str
		call.Result.Output, call.Result.ExitCode, call.Result.TimedOut = failure.Get("message").Str, 1, kind == "timeout"
		call.Malformed = kind == "parsing"
	}
}

var attachmentReference = regexp.MustCompile(`(?:^|[^\\])"(?:attachment|tc)://(\w+)"`)

// resolved replaces references to attachments with their content.
func (t *inspectConverter) resolved(value gjson.Result) gjson.Result {
	if !strings.Contains(value.Raw, `"attachment://`) && !strings.Contains(value.Raw, `"tc://`) {
		return value
	}
	return gjson.Parse(attachmentReference.ReplaceAllStringFunc(value.Raw, func(found string) string {
		attachment := t.attachments[attachmentReference.FindStringSubmatch(found)[1]]
		if t.err = cmp.Or(t.err, t.limit.consume(uint64(len(attachment.Raw)))); t.err != nil || attachment.Type != gjson.String {
			return found
		}
		return found[:strings.IndexByte(found, '"')] + attachment.Raw
	}))
}
