package wire

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func FuzzAnEditedRequestIsJSON(f *testing.F) {
	f.Add(`{"model":"m","stream":true,"stream_options":{},"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]},{"role":"assistant","content":[{"cache_control":{}}]}]}`)
	f.Add(`{"input":[{"type":"function_call","name":"exec","call_id":"a"},{"type":"additional_tools","tools":[]}],"tools":[{"type":"namespace","tools":[{"type":"custom","name":"exec"}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, dialect := range []Dialect{Chat, Messages, Responses} {
			request, err := Parse(dialect, nil, []byte(body))
			if err != nil || request.CheckLinks() != nil {
				continue
			}
			positions, end := request.Places()
			added := append([]string{dialect.Note("Go.")}, request.Adopt([]byte(body))...)
			edited := request.Apply(Edit{Model: "other", MaxTokens: 1, Effort: "low", Insert: map[int][]string{positions[end]: added}})
			require.Equal(t, "other", gjson.GetBytes(edited.Settings, "model").Str)
			require.True(t, json.Valid(fmt.Appendf(nil, "[%s,{%s}]", edited.Settings, edited.History)))
		}
	})
}
