// Package calltext reads tool calls that a model wrote as text, in the syntax
// of any common chat template, and writes them for models without tool calling.
package calltext

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const space = " \t\r\n"

// Call is a tool's name and its arguments, neither yet checked.
type Call struct{ Tool, Arguments string }

// Reading is the calls and prose found in a text.
type Reading struct {
	Prose   string // what comes before the calls
	Calls   []Call
	Bare    bool // the calls are plain JSON, with no markup to say that they are calls
	Unclear bool // there is call markup, but it is broken, cut off or amid prose
}

var (
	// markup matches the start of a call, a code fence, or inline code, which is skipped as a quotation.
	markup = regexp.MustCompile("```tool_(?:call|code|use)|```+|(`[^`\\n]+`)|" +
		`<(?:minimax:)?tool_call>|<function_calls>|<function=|<invoke name=|\[TOOL_(?:CALLS|REQUEST)\]|<\|tool_call|<\|python_tag\|>|` +
		`(?:<\|start\|>assistant\s*)?(?:<\|channel\|>\w+\s*)?to=functions\.`)
	callMayFollow = regexp.MustCompile(`(?:^|[\n.!:。：]|\|>|</think>)[ \t]*$`)
	wholeFence    = regexp.MustCompile("(?s)^```\\w*\\s(.*)```$")
	thoughtEnd    = regexp.MustCompile(`(?m)^</think>|</think>\r?$`)
)

// Read finds the calls that end a text. They must begin a line or follow a
// sentence, outside any code block, and only other calls may come after them.
// Plain JSON and a code block are calls only if they are the whole text.
func Read(text string) Reading {
	whole := unfenced(text)
	start, fenced := firstMarkup(whole)
	if calls := readCalls(whole); calls != nil {
		return Reading{Calls: calls, Bare: start != 0}
	}
	if start < 0 {
		return Reading{}
	}
	if prose := whole[:start]; !fenced && callMayFollow.MatchString(prose) && whole == strings.TrimSpace(text) {
		if calls := readCalls(whole[start:]); calls != nil {
			return Reading{Prose: strings.TrimSpace(prose), Calls: calls}
		}
	}
	return Reading{Unclear: true}
}

// firstMarkup says where the first call begins, or -1, and whether that is in a code block.
func firstMarkup(text string) (start int, fenced bool) {
	for at := 0; ; {
		match := markup.FindStringSubmatchIndex(text[at:])
		if match == nil {
			return -1, false
		}
		switch found := text[at+match[0] : at+match[1]]; {
		case strings.Trim(found, "`") == "":
			fenced = !fenced
		case match[2] < 0:
			return at + match[0], fenced
		}
		at += match[1]
	}
}

// unfenced trims a text, and unwraps it if it is one code block.
func unfenced(text string) string {
	text = strings.TrimSpace(text)
	if match := wholeFence.FindStringSubmatch(text); match != nil {
		return strings.TrimSpace(match[1])
	}
	return text
}

// SplitThought separates reasoning that a server left in a reply from the rest. Some templates
// open the <think> block themselves, so the reply has only its closing tag.
func SplitThought(text string) (thought, said string) {
	if rest, opened := strings.CutPrefix(strings.TrimLeft(text, space), "<think>"); opened {
		thought, said, _ = strings.Cut(rest, "</think>")
		return thought, said
	}
	if end := thoughtEnd.FindStringIndex(text); end != nil && Read(text).Calls == nil {
		return text[:end[0]], text[end[1]:]
	}
	return "", text
}

// Write returns a call, whose arguments are a JSON object, as text that Read takes
// back. Values go between tags as they are, since small models fail at escaping
// code; a call that tags cannot hold is given in JSON.
func Write(call Call) string {
	var text strings.Builder
	var members []Member
	fmt.Fprintf(&text, "<function=%s>\n", call.Tool)
	for name, argument := range gjson.Parse(call.Arguments).ForEach {
		value := argument.String()
		if argument.Type == gjson.Null {
			continue
		}
		members = append(members, Member{name.Str, rawjson.Encode(value)})
		if strings.Contains(value, "\n") {
			value = "\n" + value + "\n"
		}
		fmt.Fprintf(&text, "<parameter=%s>%s</parameter>\n", name.Str, value)
	}
	text.WriteString("</function>")
	if back := readCalls(text.String()); len(back) == 1 && back[0] == (Call{call.Tool, Join(members)}) {
		return text.String()
	}
	return "<tool_call>" + Join([]Member{{"name", rawjson.Encode(call.Tool)}, {"arguments", call.Arguments}}) + "</tool_call>"
}
