package calltext

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

var (
	// wrapping is what templates put around and between calls. It carries no meaning.
	wrapping = regexp.MustCompile(`^(?:[\s;,]|</?(?:minimax:)?tool_call>|</?function_calls>|</think>|` +
		`\[(?:TOOL_CALLS|TOOL_REQUEST|END_TOOL_REQUEST)\]|` +
		`<\|(?:python_tag|eom_id|eot_id|im_end|call|end|tool_call(?:_begin|_end|s_section_begin|s_section_end)?)\|>|` +
		"```(?:tool_(?:call|code|use)|json)?)")

	// namedJSON are the heads that name a tool and are followed by its arguments in JSON.
	namedJSON = []*regexp.Regexp{
		regexp.MustCompile(`^([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?(\{)`),      // Mistral
		regexp.MustCompile(`^([\w.:-]+)\s*<\|tool_call_argument_begin\|>\s*(\{)`), // Kimi
		regexp.MustCompile(`^<function=([\w.-]+)>\s*(\{)`),                        // Llama
		regexp.MustCompile(`^(?:<\|start\|>assistant\s*)?(?:<\|channel\|>\w+\s*)?to=functions\.([\w-]+)` + // harmony
			`(?:\s|<\|channel\|>\w+|<\|constrain\|>|json|code|<\|message\|>)*(\{)`),
	}
)

// tags is a syntax in which each argument is raw text between tags.
type tags struct {
	head, open, tail *regexp.Regexp
	close            string
	stray            *regexp.Regexp // in a value, it shows that a closing tag was left out
}

var tagSyntaxes = []tags{
	{ // Qwen3-Coder, MiniMax, and what Write gives
		head:  regexp.MustCompile(`^<(?:function=|invoke name=)"?([\w.-]+)"?>`),
		open:  regexp.MustCompile(`^\s*<parameter(?:=| name=)"?([\w-]+)"?>`),
		close: "</parameter>",
		tail:  regexp.MustCompile(`^\s*</(?:function|invoke)>`),
		stray: regexp.MustCompile(`<parameter(?:=| name=)`),
	},
	{ // GLM
		head:  regexp.MustCompile(`^([\w.-]+)`),
		open:  regexp.MustCompile(`^\s*<arg_key>([\w-]+)</arg_key>\s*<arg_value>`),
		close: "</arg_value>",
		tail:  regexp.MustCompile(`^\s*</tool_call>`),
		stray: regexp.MustCompile(`<arg_key>`),
	},
}

// readCalls returns nil unless the text is whole calls and nothing else.
func readCalls(text string) []Call {
	var all []Call
	for {
		rest, opened := skipWrapping(text)
		if rest == "" && !opened {
			return all
		}
		calls, rest := cutCalls(rest)
		if calls == nil {
			return nil
		}
		all, text = append(all, calls...), rest
	}
}

// skipWrapping also reports whether it passed the start of a call.
func skipWrapping(text string) (rest string, opened bool) {
	for {
		piece := wrapping.FindString(text)
		if piece == "" {
			return text, opened
		}
		opened = opened || piece == "<tool_call>" || piece == "[TOOL_CALLS]"
		text = text[len(piece):]
	}
}

func cutCalls(text string) (calls []Call, rest string) {
	if value, rest, ok := cutJSON(text); ok {
		return fromJSON(gjson.Parse(value)), rest
	}
	for _, head := range namedJSON {
		if match := head.FindStringSubmatchIndex(text); match != nil {
			arguments, rest, ok := cutJSON(text[match[4]:])
			if !ok {
				return nil, ""
			}
			return []Call{{text[match[2]:match[3]], arguments}}, strings.TrimPrefix(strings.TrimLeft(rest, space), "</function>")
		}
	}
	for _, syntax := range tagSyntaxes {
		if call, rest, ok := syntax.cut(text); ok {
			return []Call{call}, rest
		}
	}
	return nil, ""
}

func fromJSON(value gjson.Result) []Call {
	if list := value.Get("tool_calls"); list.IsArray() {
		value = list
	}
	var calls []Call
	for _, object := range value.Array() {
		call, ok := FromObject(object)
		if !ok {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}

func (t tags) cut(text string) (call Call, rest string, ok bool) {
	head := t.head.FindStringSubmatch(text)
	if head == nil {
		return Call{}, "", false
	}
	text = text[len(head[0]):]
	var members []Member
	for open := t.open.FindStringSubmatch(text); open != nil; open = t.open.FindStringSubmatch(text) {
		var value string
		if value, text, ok = t.cutValue(text[len(open[0]):]); !ok {
			return Call{}, "", false
		}
		members = append(members, Member{open[1], rawjson.Encode(value)})
	}
	tail := t.tail.FindString(text)
	return Call{head[1], Join(members)}, text[len(tail):], tail != "" && (members != nil || head[0] != head[1]) // a lone word is no call
}

// cutValue ends a value at the first closing tag that an argument or the call's end follows.
func (t tags) cutValue(text string) (value, rest string, ok bool) {
	for rest = text; ; {
		if _, rest, ok = strings.Cut(rest, t.close); !ok {
			return "", "", false
		}
		if t.open.MatchString(rest) || t.tail.MatchString(rest) {
			value = text[:len(text)-len(rest)-len(t.close)]
			return unpadded(value), rest, !t.stray.MatchString(value)
		}
	}
}

// unpadded drops the line breaks that set a value apart from its tags.
func unpadded(value string) string {
	for _, lineBreak := range []string{"\r\n", "\n"} {
		if inner, padded := strings.CutPrefix(value, lineBreak); padded {
			return strings.TrimSuffix(inner, lineBreak)
		}
	}
	return value
}
