package atif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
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
	after                 map[int]int    // by turn, for side conversations that nightlab wrote
	replies               map[int]string // by turn, the response to a turn that has no call
	started               time.Time
	final                 gjson.Result

	waiting    map[string][]*transcript.Call // the latest turn's calls, by id
	unanswered int                           // no call before this one lacks a result

	byNightlab, untimed, sawCalls, sawExitCodes bool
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
	case source == fromUser && !c.byNightlab && !s["observation"].IsObject():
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

// addCopied handles a step copied from an earlier file. It supplies the prompt if that file was not read.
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
		c.byNightlab, c.after[len(c.turns)] = true, note.After
	}
	turn := note.Turn
	turn.Text, turn.Charge, turn.Extra = message, chargeOf(s["metrics"]), nil
	if s["llm_call_count"].Raw == "0" {
		turn.Charge = transcript.Charge{Usage: new(transcript.Usage), Cost: new(0.0)}
	}
	if reasoning := s["reasoning_content"].Str; reasoning != "" {
		turn.Extra, err = json.Marshal(reasoningExtra{reasoning})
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
		c.replies[last] = cmp.Or(c.replies[last], output)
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

// gaps infers what a file from another tool lacks. If it has no call at all, its commands are in the text.
func (c *conversation) gaps() transcript.Gaps {
	return transcript.Gaps{Edits: true, Time: c.untimed || len(c.turns) == 0, Calls: !c.sawCalls, ExitCodes: !c.sawExitCodes}
}

// finish makes the corrections that need the whole conversation.
func (c *conversation) finish(gaps transcript.Gaps) {
	if c.byNightlab {
		return
	}
	c.fixCharges()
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

// UsageFrom reads token counts. It returns nil unless both the input and the output were counted.
func UsageFrom(input, output, cacheRead, cacheWrite gjson.Result) *transcript.Usage {
	in, out := loosejson.Count(input), loosejson.Count(output)
	if in == nil || out == nil {
		return nil
	}
	return &transcript.Usage{Input: *in, Output: *out, CacheRead: loosejson.CountOrZero(cacheRead), CacheWrite: loosejson.CountOrZero(cacheWrite)}
}

func chargeOf(m gjson.Result) transcript.Charge {
	usage := UsageFrom(m.Get("prompt_tokens"), m.Get("completion_tokens"), m.Get("cached_tokens"), m.Get("extra.cache_creation_input_tokens"))
	return transcript.Charge{Usage: usage, Cost: loosejson.Amount(m.Get("cost_usd"))}
}

// fixCharges corrects two habits of other producers: leaving cached tokens out of
// the prompt tokens, and writing a cost of 0 at each step when they have no price.
func (c *conversation) fixCharges() {
	uncached := slices.ContainsFunc(c.turns, func(t transcript.Turn) bool { return t.Usage != nil && t.Usage.CacheRead > t.Usage.Input })
	priced := loosejson.Amount(c.final.Get("total_cost_usd")) != nil ||
		slices.ContainsFunc(c.turns, func(t transcript.Turn) bool { return t.Cost != nil && *t.Cost > 0 })
	for i := range c.turns {
		turn := &c.turns[i]
		if uncached && turn.Usage != nil {
			turn.Usage.Input += turn.Usage.CacheRead
		}
		if !priced {
			turn.Cost = nil
		}
	}
}

// totals returns the last file's totals, which may cover earlier files and sub-agents, or the steps' sums if those are larger.
func (c *conversation) totals(steps transcript.Measures) transcript.Measures {
	stated := transcript.Measures{
		InputTokens:     loosejson.Count(c.final.Get("total_prompt_tokens")),
		OutputTokens:    loosejson.Count(c.final.Get("total_completion_tokens")),
		CacheReadTokens: loosejson.CountOrZero(c.final.Get("total_cached_tokens")),
	}.WithCachedInput()
	return transcript.Measures{
		InputTokens:     larger(stated.InputTokens, steps.InputTokens),
		OutputTokens:    larger(stated.OutputTokens, steps.OutputTokens),
		CacheReadTokens: max(stated.CacheReadTokens, steps.CacheReadTokens),
		Cost:            larger(loosejson.Amount(c.final.Get("total_cost_usd")), steps.Cost),
	}
}

func larger[N int | float64](a, b *N) *N {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
