package wire

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/chat"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/messages"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/responses"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

func parse(t require.TestingT, p protocol.Protocol, body string) *Request {
	r, err := Parse(p, http.Header{}, []byte(body))
	require.NoError(t, err)
	return r
}

func history(edited *protocol.Outgoing, _ []string) gjson.Result {
	return gjson.Parse(rawjson.List(edited.History))
}

func TestHiddenStateAndBadRequestsAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		`{"input":[],"previous_response_id":"r"}`: "previous_response_id",
		`{"input":[{"type":"item_reference"}]}`:   "item_reference",
		`{"input":[],"background":true}`:          "background",
		`{"input":3}`:                             "needs a list",
		`{"input":` + strings.Repeat("[", 1e6):    "JSON object",
	} {
		_, err := Parse(responses.Protocol, nil, []byte(body))
		require.ErrorContains(t, err, want)
	}
	_, err := Parse(chat.Protocol, nil, []byte(`{"messages":[],"n":2}`))
	require.ErrorContains(t, err, "set n to 1")
}

func TestProviderToolsAreTakenOutUnlessAllowed(t *testing.T) {
	r := parse(t, responses.Protocol, `{"web_search_options":{},"tools":[{"type":"web_search"},{"type":"mcp"}],"input":[{"type":"additional_tools",
		"tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"exec"},{"type":"web_fetch_20250910"}]}]}]}`)
	edited, tools := r.Apply(Edit{Model: experiments.Model{ID: "m"}})
	require.JSONEq(t, `{"model":"m"}`, edited.Settings.String())
	require.Equal(t, `["exec"]`, history(edited, tools).Get("0.tools.0.tools.#.name").Raw)
	require.Equal(t, []string{"web_search", "mcp", "exec", "web_fetch_20250910"}, r.Tools())

	require.Equal(t, []string{`{"call_id":"a","input":"x()","name":"exec","type":"custom_tool_call"}`, `{"call_id":"a","type":"custom_tool_call_output"}`},
		r.Adopt(parse(t, responses.Protocol, `{"input":[{"role":"user"},{"type":"function_call","call_id":"a","name":"exec","arguments":"{\"input\":\"x()\"}"},
		{"type":"function_call_output","call_id":"a"}]}`)))
}

func TestExitCodes(t *testing.T) {
	for output, want := range map[string]int{
		"Exit code 2\nno": 2,
		"Chunk ID: 4\nWall time: 0.1 seconds\nProcess exited with code 3\nOutput:\n":   3,
		"Script completed\n" + `{"chunk_id":"0b","wall_time_seconds":1,"exit_code":4}`: 4,
		"no\n\nCommand exited with code 5":                                             5,
		"<returncode>6</returncode>":                                                   6,
		"{\n  \"returncode\": -9,":                                                     -9,
		"the log says\nExit code 7":                                                    0,
	} {
		require.Equal(t, want, Result{Output: gjson.Parse(rawjson.Encode(output))}.ExitCode(true), output)
	}
	require.Equal(t, 1, Result{Failed: true}.ExitCode(false))
}

func TestClaudeCodesSummaryRequestIsKnown(t *testing.T) {
	for text, want := range map[string]Purpose{"Your task is to create a detailed summary of the conversation": Compaction, "Go on": ""} {
		r := parse(t, messages.Protocol, `{"tools":[{"name":"Bash"}],"messages":[{"role":"assistant"},{"role":"user","content":"`+text+`"}]}`)
		r.Header.Set("X-Claude-Code-Session-Id", "1")
		require.Equal(t, want, r.Origin().Purpose)
	}
}

// However a history grows, even with ids used again, what the model saw before is a prefix of what it sees next.
func TestANoteStaysInPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items, before := `{"role":"user","content":"go"}`, ""
		var notes []Anchor
		for range 6 {
			if id := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "id"); id == "" {
				items += `,{"role":"assistant","content":"hm"},{"role":"user","content":"on"}`
			} else {
				items += fmt.Sprintf(`,{"role":"assistant"},{"role":"user","content":[{"type":"tool_result","tool_use_id":%q}]}`, id)
			}
			if rapid.Bool().Draw(t, "reminder") {
				items += `,{"role":"system","content":"mind"}`
			}
			r := parse(t, messages.Protocol, `{"cache_control":{},"messages":[`+items+`]}`)
			positions, end := r.Anchors()
			if rapid.Bool().Draw(t, "note") {
				notes = append(notes, end)
			}
			insert := map[int][]string{}
			for _, anchor := range notes {
				insert[positions[anchor]] = []string{messages.Protocol.UserMessage("Hurry.")}
			}
			sent := history(r.Apply(Edit{Insert: insert}))
			require.True(t, strings.HasPrefix(sent.Raw, before))
			require.Len(t, sent.Array(), len(r.Items))
			require.Equal(t, len(notes), strings.Count(sent.Raw, "Hurry."))
			before = strings.TrimSuffix(sent.Raw, "]")
		}
	})
}

func BenchmarkRequestOf400Turns(b *testing.B) {
	turn := `,{"role":"assistant","content":[{"type":"tool_use","id":"a"}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"` +
		strings.Repeat(`a line of output\n`, 140) + `"}]}`
	body := `{"messages":[{"role":"user","content":"go"}` + strings.Repeat(turn, 400) + `]}`
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		r := parse(b, messages.Protocol, body)
		r.Origin()
		r.Anchors()
		r.Apply(Edit{})
	}
}

func TestLinksThatTheProviderWouldFetchAreFound(t *testing.T) {
	for _, block := range []string{
		`{"type":"image_url","image_url":{"url":%q}}`,
		`{"type":"file","file":{"file_data":%q}}`,
		`{"type":"input_image","image_url":%q}`,
		`{"type":"input_file","file_url":%q}`,
		`{"type":"tool_result","content":[{"type":"document","source":{"content":[{"type":"image","source":{"type":"url","url":%q}}]}}]}`,
	} {
		for _, field := range []string{"content", "output"} {
			check := func(link string) error {
				return parse(t, responses.Protocol, fmt.Sprintf(`{"input":[{%q:[`+block+`]}]}`, field, link)).CheckLinks()
			}
			require.ErrorContains(t, check("https://a.invalid/b"), "web_tools", block)
			require.NoError(t, check("data:image/png;base64,AAAA"), block)
		}
	}
	require.NoError(t, parse(t, messages.Protocol, `{"messages":[{"content":"https://a.invalid"},
		{"content":[{"text":"https://a.invalid"},{"type":"tool_use","input":{"url":"https://a.invalid"}}]}]}`).CheckLinks())
}
