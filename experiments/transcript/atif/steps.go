package atif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
)

type fields = map[string]gjson.Result

// conversation turns steps into turns.
type conversation struct {
	system, prompt, model string
	turns                 []transcript.Turn
	after                 map[int]int    // by turn, for nightlab's own asides
	replies               map[int]string // by turn with no call, what came back
	started               time.Time
	final                 gjson.Result

	waiting    map[string][]*transcript.Call // the latest turn's calls, by id
	unanswered int                           // no call before this one lacks a result

	own, untimed, sawCalls, sawExitCodes bool
}

func (c *conversation) add(s fields) error {
	if s["is_copied_context"].Bool() {
		c.addCopied(s)
		return nil
	}
	moment := loosejson.Time(s["timestamp"])
	if c.started.IsZero() {
		c.started = moment
	}
	at, source, message := max(0, moment.Sub(c.started)), s["source"].Str, textOf(s["message"])
	switch calls := s["llm_call_count"]; {
	case source == fromAgent && (calls.Raw != "0" || len(s["tool_calls"].Array()) > 0):
		c.untimed = c.untimed || moment.IsZero()
		if err := c.addTurn(s, message, at); err != nil {
			return err
		}
	case len(c.turns) == 0 && source == fromSystem:
		c.system = joined(c.system, message)
	case len(c.turns) == 0:
		c.prompt = joined(c.prompt, message)
	case source == fromUser && !c.own && !s["observation"].IsObject():
		if turn := &c.turns[len(c.turns)-1]; len(turn.Calls) == 0 {
			turn.Correction = joined(turn.Correction, message)
		}
	}
	for _, result := range s["observation"].Get("results").Array() {
		if len(c.turns) > 0 && (result.Get("content").Exists() || result.Get("source_call_id").Exists()) {
			c.addResult(result, s["extra"], at)
		}
	}
	return nil
}

// addCopied takes only a prompt, for a continuation that is read without its start.
func (c *conversation) addCopied(s fields) {
	if c.prompt == "" && s["source"].Str == fromUser {
		c.prompt = textOf(s["message"])
	}
}

func (c *conversation) addTurn(s fields, message string, at time.Duration) (err error) {
	note, calls := turnNote{Turn: transcript.Turn{At: at}}, s["tool_calls"].Array()
	if raw := s["extra"].Get("nightlab").Raw; raw != "" {
		if err := json.Unmarshal([]byte(raw), &note); err != nil {
			return fmt.Errorf("step %s: %s: %w", s["step_id"], notePath, err)
		}
		c.own, c.after = true, with(c.after, len(c.turns), note.After)
	}
	turn := note.Turn
	turn.Text, turn.Charge, turn.Extra = message, chargeOf(s["metrics"]), nil
	if s["llm_call_count"].Raw == "0" {
		turn.Charge = transcript.Charge{Usage: new(transcript.Usage), Cost: new(0.0)}
	}
	if reasoning := s["reasoning_content"].Str; reasoning != "" {
		turn.Extra, err = json.Marshal(reasoned{reasoning})
	}
	if len(turn.Calls) != len(calls) {
		turn.Calls = make([]transcript.Call, len(calls))
	}
	c.waiting, c.unanswered = map[string][]*transcript.Call{}, 0
	for i, source := range calls {
		call, arguments := &turn.Calls[i], source.Get("arguments")
		call.ID, call.Tool = source.Get("tool_call_id").String(), source.Get("function_name").Str
		if !call.Malformed {
			call.Arguments = cmp.Or(call.Arguments, arguments.Str, arguments.Get("@ugly").Raw)
		}
		c.waiting[call.ID] = append(c.waiting[call.ID], call)
	}
	c.turns, c.sawCalls, c.model = append(c.turns, turn), c.sawCalls || len(calls) > 0, cmp.Or(c.model, s["model_name"].Str)
	return err
}

// addResult answers the call that a result names, or else the first that has no result.
func (c *conversation) addResult(result, stepExtra gjson.Result, at time.Duration) {
	id, output := cmp.Or(result.Get("source_call_id").String(), stepExtra.Get("tool_call_id").Str), textOf(result.Get("content"))
	last := len(c.turns) - 1
	calls := c.turns[last].Calls
	for c.unanswered < len(calls) && calls[c.unanswered].Result != nil {
		c.unanswered++
	}
	var call *transcript.Call
	switch named := c.waiting[id]; {
	case len(named) > 0:
		call, c.waiting[id] = named[0], named[1:]
	case c.unanswered < len(calls):
		call = &calls[c.unanswered]
	default:
		c.replies = with(c.replies, last, cmp.Or(c.replies[last], output))
		return
	}
	if call.Result == nil {
		call.Result = &transcript.Result{At: at}
	}
	call.Result.Output = output
	for _, code := range []gjson.Result{result.Get("extra.exit_code"), stepExtra.Get("exec_exit_code")} {
		if code.Type == gjson.Number {
			call.Result.ExitCode, c.sawExitCodes = int(code.Int()), true
		}
	}
}

// gaps is for a file that another tool wrote. With no call at all, the commands are in the text.
func (c *conversation) gaps() transcript.Gaps {
	return transcript.Gaps{Edits: true, Time: c.untimed || len(c.turns) == 0, Calls: !c.sawCalls, ExitCodes: !c.sawExitCodes}
}

// finish settles what only the whole conversation shows.
func (c *conversation) finish(gaps transcript.Gaps) {
	if c.own {
		return
	}
	c.mendCharges()
	for i := range c.turns {
		turn := &c.turns[i]
		switch {
		case gaps.Calls:
			turn.Text, turn.Correction = joined(turn.Text, joined(c.replies[i], turn.Correction)), ""
		case len(turn.Calls) == 0:
			turn.Correction = joined(c.replies[i], turn.Correction)
		}
	}
}

// textOf reads a string or a list of parts. Media are named, and never opened.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.Array() {
		if source := part.Get("source"); source.IsObject() {
			parts = append(parts, "["+part.Get("type").Str+"]")
		} else {
			parts = append(parts, part.Get("text").Str)
		}
	}
	return strings.Join(parts, "\n")
}

// maxJoined keeps thousands of messages in a row from being copied over and over.
const maxJoined = 256 << 10

func joined(first, second string) string {
	if first == "" || second == "" || len(first) > maxJoined {
		return cmp.Or(first, second)
	}
	return first + "\n\n" + second
}

func with[Value any](m map[int]Value, key int, value Value) map[int]Value {
	if m == nil {
		m = map[int]Value{}
	}
	m[key] = value
	return m
}
