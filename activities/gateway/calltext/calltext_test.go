package calltext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const (
	ls     = `{"command":"ls"}`
	asJSON = `{"name":"bash","arguments":` + ls + `}`
	hermes = "<tool_call>\n" + asJSON + "\n</tool_call>"
	inTags = "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>"
)

var marked = map[string]string{
	"Hermes":          hermes,
	"Hermes, no end":  "<tool_call>" + asJSON,
	"Hermes, fenced":  "<tool_call>\n```json\n" + asJSON + "\n```\n</tool_call>",
	"Qwen":            "<tool_call>\n" + inTags + "\n</tool_call>",
	"Qwen, no start":  inTags + "\n</tool_call>",
	"Qwen, CRLF":      strings.ReplaceAll(inTags, "\n", "\r\n"),
	"MiniMax":         `<minimax:tool_call><invoke name="bash"><parameter name="command">ls</parameter></invoke></minimax:tool_call>`,
	"GLM":             "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
	"Mistral list":    "[TOOL_CALLS] [" + asJSON + "]",
	"Mistral":         "[TOOL_CALLS]bash[ARGS]" + ls,
	"Llama":           `<|python_tag|>{"type":"function","name":"bash","parameters":` + ls + "}<|eom_id|>",
	"Llama function":  "<function=bash>" + ls + "</function>",
	"harmony":         "<|start|>assistant<|channel|>commentary to=functions.bash <|constrain|>json<|message|>" + ls + "<|call|>",
	"harmony, role":   "to=functions.bash<|channel|>commentary json<|message|>" + ls,
	"Kimi":            "<|tool_calls_section_begin|><|tool_call_begin|>bash<|tool_call_argument_begin|>" + ls + "<|tool_call_end|><|tool_calls_section_end|>",
	"LM Studio":       "[TOOL_REQUEST]" + asJSON + "[END_TOOL_REQUEST]",
	"labelled fence":  "```tool_call\n" + asJSON + "\n```",
	"OpenAI's object": `<tool_call>{"type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}</tool_call>`,
}

func TestEverySyntaxReadsTheSame(t *testing.T) {
	call := Call{"bash", ls}
	for name, text := range marked {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, []Call{call}, Read(text).Calls)
			require.Equal(t, Reading{Prose: "I will run `ls`.", Calls: []Call{call, call}}, Read("I will run `ls`.\n"+text+"\n"+text+"\n"))
			require.Equal(t, Reading{Unclear: true}, Read("I ran:\n"+text+"\nand all is well."))
			require.Equal(t, Reading{Unclear: true}, Read("Done. The call was "+text))
			for end := range len(text) {
				if calls := Read(text[:end]).Calls; calls != nil {
					require.Equal(t, []Call{call}, calls, "a cut call was guessed at")
				}
			}
		})
	}
}

func TestPlainJSONAndCodeBlocksAreCallsOnlyAlone(t *testing.T) {
	for _, text := range []string{asJSON, "[" + asJSON + "]", "```json\n" + asJSON + "\n```", `{"tool_calls":[` + asJSON + "]}"} {
		require.Equal(t, Reading{Calls: []Call{{"bash", ls}}, Bare: true}, Read(text))
		require.Nil(t, Read("I ran:\n"+text).Calls)
	}
	require.Len(t, Read("```xml\n"+hermes+"\n```").Calls, 1)
	require.Equal(t, Reading{Unclear: true}, Read("I ran:\n```\n"+hermes+"\n```"))
	require.Equal(t, Reading{Unclear: true}, Read("```\nls\n```\nI ran:\n```\n"+hermes+"\n```"))
	require.Equal(t, Reading{}, Read("I ran `<tool_call>"+asJSON+"</tool_call>`"))
	require.Equal(t, Reading{}, Read(`{"name":"bash","description":"Run.","parameters":{}}`))
}

func TestAmbiguousCallsAreUnclear(t *testing.T) {
	for _, text := range []string{
		"<function=write><parameter=path>a<parameter=content>b</parameter></function>",
		"<function=bash><parameter=command>ls</function>",
		`<tool_call>{"name":"bash","name":"read","arguments":{}}</tool_call>`,
		hermes + "<tool_call>",
		"> " + hermes,
	} {
		require.Equal(t, Reading{Unclear: true}, Read(text), text)
	}
}

func TestObject(t *testing.T) {
	for text, want := range map[string]string{
		"": "{}", "null": "{}", rawjson.Encode(ls): ls, rawjson.Encode(rawjson.Encode(ls)): ls, "{}" + ls: ls, ls + ls: ls, "```json\n" + ls + "\n```": ls,
		`{"a":"x,}",}`: `{"a":"x,}"}`, "{\"a\":\"x\ny\"}": `{"a":"x\u000ay"}`,
		`{"command":"l`: "", `{"command":"ls"`: "", ls + `{"command":"pwd"}`: "", `{"a":"\d"}`: "", `"ls"`: "", "[" + ls + "]": "",
	} {
		got, ok := Object(text)
		require.Equal(t, want, got, text)
		require.Equal(t, want != "", ok, text)
	}
}

func TestSplitThought(t *testing.T) {
	holdsTag := "<function=bash><parameter=command>\n</think>\n</parameter></function>"
	for text, want := range map[string][2]string{
		"\n<think>a</think>b": {"a", "b"}, "a\n</think>b": {"a\n", "b"}, "<think>a": {"a", ""},
		"I fixed `</think>` too.": {"", "I fixed `</think>` too."}, holdsTag: {"", holdsTag},
	} {
		thought, said := SplitThought(text)
		require.Equal(t, want, [2]string{thought, said})
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range marked {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, said := SplitThought(text)
		reading := Read(said)
		require.False(t, reading.Unclear && reading.Calls != nil)
		require.Contains(t, text, reading.Prose)
	})
}

func FuzzObject(f *testing.F) {
	f.Add(rawjson.Encode(ls))
	f.Add("{\"a\":[1,],\"b\":\"\n\"}")
	f.Fuzz(func(t *testing.T, text string) {
		object, ok := Object(text)
		require.Equal(t, ok, json.Valid([]byte(object)) && object[0] == '{')
		if text = strings.TrimSpace(text); json.Valid([]byte(text)) && text[0] == '{' {
			require.Equal(t, text, object)
		}
	})
}

func FuzzWrittenCallsReadBack(f *testing.F) {
	for _, value := range []string{"", "\n", "a\r\nb\r\n", "```\nx\n```", "</parameter>", inTags, hermes} {
		f.Add(value, "path")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		calls := Read("Now.\n" + Write(Call{"edit", Join([]Member{{"old", rawjson.Encode(first)}, {"new", rawjson.Encode(second)}})})).Calls
		require.Len(t, calls, 1)
		require.Equal(t, []string{first, second}, []string{gjson.Get(calls[0].Arguments, "old").Str, gjson.Get(calls[0].Arguments, "new").Str})
	})
}

func BenchmarkRead(b *testing.B) {
	const size = 1 << 20
	fill := func(piece string) string { return strings.Repeat(piece, size/len(piece)) }
	for name, text := range map[string]string{
		"one file":     Write(Call{"write", Join([]Member{{"content", rawjson.Encode(fill("puts 1\n"))}})}),
		"many calls":   fill(hermes),
		"closing tags": "<function=a><parameter=b>" + fill("</parameter> "),
		"backticks":    fill("`a` ``` "),
		"brackets":     "<tool_call>" + fill("["),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Read(text)
			}
		})
	}
}
