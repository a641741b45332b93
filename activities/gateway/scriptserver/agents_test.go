package scriptserver

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestOutsideAgents(t *testing.T) {
	s, err := Parse("s", []byte("behaviours:\n- {when: {message: Stop}, steps: [say: Stopped.]}\n- {when: {ticket: Fix}, steps: [bash: ls, bash: pwd]}"))
	require.NoError(t, err)
	const (
		opening = `{"role":"user","content":"Context."},{"role":"user","content":[{"type":"text","text":"Fix it."}]}`
		claude  = `"tools":[{"name":"Bash"}],"messages":[` + opening + `,{"role":"assistant"},{"role":"user","content":[{"type":"tool_result","content":"Stop"}`
		turn    = `,{"type":"reasoning"},{"role":"assistant"},{"type":"function_call"},{"type":"function_call_output"}`
	)
	for _, c := range []struct{ path, request, field, want string }{
		{"messages", claude + `]}]`, "content.0.[name,input]", `["Bash",{"command":"pwd"}]`},
		{"messages", claude + `,{"type":"text","text":"Stop"}]}]`, "content.0.text", "Stopped."},
		{"responses", `"tools":[{"name":"exec_command"}],"input":[` + opening + turn + `]`, "output.0.arguments", `{"cmd":"pwd"}`},
		{"responses", `"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"exec"}]}]},` + opening + `]`,
			"output.0.input", `text(await tools.exec_command({cmd: "ls"}));`},
		{"chat/completions", `"messages":[` + opening + `]`, "choices.0.message.content", "A scripted conversation."},
	} {
		post := func(stream string) string {
			recorder := httptest.NewRecorder()
			s.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/v1/"+c.path, strings.NewReader(`{"stream":`+stream+","+c.request+"}")))
			return recorder.Body.String()
		}
		require.Equal(t, c.want, gjson.Get(post("false"), c.field).String())
		for line := range strings.Lines(post("true")) {
			if data, found := strings.CutPrefix(line, "data: {"); found {
				require.True(t, gjson.Valid("{"+data), line)
			}
		}
	}
}
