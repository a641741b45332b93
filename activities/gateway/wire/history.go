package wire

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// item is one entry of a history. The dialects' field names do not clash, so one reader serves all.
type item struct {
	raw, role, kind string
	content         gjson.Result
	results         []Result
}

// Result is what the agent says came of a call.
type Result struct {
	ID     string
	output gjson.Result
	failed bool
}

func readItem(value gjson.Result) item {
	it := item{raw: value.Raw}
	var result Result
	for key, field := range value.ForEach {
		switch key.Str {
		case "role":
			it.role = field.Str
		case "type":
			it.kind = field.Str
		case "content", "output":
			it.content = field
		case "tool_call_id", "call_id":
			result.ID = field.Str
		}
	}
	if result.output = it.content; it.role == "tool" || strings.HasSuffix(it.kind, "_output") {
		it.results = []Result{result}
	} else if it.role == "user" && it.content.IsArray() {
		for _, block := range it.content.ForEach {
			if fields := block.Map(); fields["type"].Str == "tool_result" {
				it.results = append(it.results, Result{ID: fields["tool_use_id"].Str, output: fields["content"], failed: fields["is_error"].Bool()})
			}
		}
	}
	return it
}

func (it item) byModel() bool {
	return it.role == "assistant" || it.kind == "reasoning" || strings.HasSuffix(it.kind, "_call")
}

func (it item) isSystem() bool { return it.role == "system" || it.role == "developer" }

// textOf is a string, or the text parts of a list.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.ForEach {
		if text := part.Get("text"); text.Exists() {
			parts = append(parts, text.Str)
		}
	}
	return strings.Join(parts, "\n")
}

// Result finds the latest result of a call.
func (r *Request) Result(id string) (Result, bool) {
	for _, it := range slices.Backward(r.items) {
		for _, result := range it.results {
			if result.ID == id {
				return result, true
			}
		}
	}
	return Result{}, false
}

// Text is what the model is shown, without pictures.
func (r Result) Text() string { return textOf(r.output) }

var exitCode = regexp.MustCompile(strings.Join([]string{
	`\A(?:Error: )?Exit code:? (-?\d+)`,                                // Claude Code, and Codex's shell
	`\A(?:Chunk ID.*\n)?Wall time.*\nProcess exited with code (-?\d+)`, // Codex
	`(?m:^)\{"chunk_id":"\w*",[^{}]*?"exit_code":(-?[1-9]\d*)`,         // Codex's scripts: the first failure
	`Command exited with code (-?\d+)\s*\z`,                            // pi
	`\A\s*(?:<returncode>|\{\s*"returncode":\s*)(-?\d+)`,               // mini-swe-agent
}, "|"))

// ExitCode is that of a shell command, where the agent's format shows it. Otherwise it is 1 for an error, or 0.
func (r Result) ExitCode(shell bool) int {
	if shell {
		if match := exitCode.FindStringSubmatch(r.Text()); match != nil {
			if code, err := strconv.Atoi(cmp.Or(match[1:]...)); err == nil {
				return code
			}
		}
	}
	if r.failed {
		return 1
	}
	return 0
}

// Place is a point in a history where the model is about to reply. It is
// counted from a call's id, since agents rewrite much else between requests.
type Place struct {
	call    string // the latest with a result; "" before any
	times   int    // some servers use an id again
	replies int    // of the model, since that result
}

// Places gives the position of each place in the history, and the last place.
func (r *Request) Places() (positions map[Place]int, end Place) {
	positions = map[Place]int{}
	times := map[string]int{}
	for i, it := range r.items {
		if it.byModel() && (i == 0 || !r.items[i-1].byModel()) {
			positions[end] = i
			end.replies++
		}
		for _, result := range it.results {
			times[result.ID]++
			end = Place{call: result.ID, times: times[result.ID]}
		}
	}
	positions[end] = len(r.items)
	return positions, end
}

// Note is a user's message.
func (d Dialect) Note(text string) string {
	switch d {
	case Messages:
		return `{"role":"user","content":[{"type":"text","text":` + quote(text) + `}]}`
	case Responses:
		return `{"type":"message","role":"user","content":[{"type":"input_text","text":` + quote(text) + `}]}`
	}
	return `{"role":"user","content":` + quote(text) + `}`
}

// insert adds an item to the end of a history. In Messages a user's words join
// the user's message before them, so that the roles still alternate.
func (d Dialect) insert(history []string, added string) []string {
	if d != Messages || gjson.Get(added, "role").Str != "user" {
		return append(history, added)
	}
	for i, raw := range slices.Backward(history) {
		before := readItem(gjson.Parse(raw))
		if before.role == "user" {
			history[i] = with(raw, "content", list(append(blocks(before.content), blocks(gjson.Get(added, "content"))...)))
			return history
		}
		if !before.isSystem() {
			break
		}
	}
	return append(history, added)
}

func blocks(content gjson.Result) []string {
	if content.Type == gjson.String {
		return []string{`{"type":"text","text":` + content.Raw + `}`}
	}
	var raws []string
	for _, block := range content.Array() {
		raws = append(raws, block.Raw)
	}
	return raws
}

// Adopt takes the history of another request, from the model's first reply on, and fits it to go into this one.
func (r *Request) Adopt(other []byte) []string {
	var items []string
	freeform, calls := r.offered().freeform, map[string]bool{}
	for _, value := range gjson.GetBytes(other, r.Dialect.historyField()).Array() {
		it, id := readItem(value), value.Get("call_id").Str
		switch {
		case len(items) == 0 && !it.byModel():
		case it.kind == "function_call" && slices.Contains(freeform, value.Get("name").Str):
			fields := objectOf(value.Map())
			delete(fields, "arguments")
			fields["type"], fields["input"] = `"custom_tool_call"`, quote(gjson.Get(value.Get("arguments").Str, "input").Str)
			items, calls[id] = append(items, fields.encode()), true
		case calls[id]:
			items = append(items, with(it.raw, "type", `"custom_tool_call_output"`))
		default:
			items = append(items, unmarked(it.raw))
		}
	}
	return items
}

// unmarked takes the cache marks off a message. Anthropic allows four, and the agent may have used them.
func unmarked(message string) string {
	if !gjson.Get(message, "content.#(cache_control)").Exists() {
		return message
	}
	var kept []string
	for _, block := range gjson.Get(message, "content").ForEach {
		fields := objectOf(block.Map())
		delete(fields, "cache_control")
		kept = append(kept, fields.encode())
	}
	return with(message, "content", list(kept))
}
