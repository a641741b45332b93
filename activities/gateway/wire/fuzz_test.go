package wire

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/experiments"
)

func FuzzAnEditedRequestIsJSON(f *testing.F) {
	f.Add(`{"model":"m","stream":true,"stream_options":{},"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]},{"role":"assistant","content":[{"cache_control":{}}]}]}`)
	f.Add(`{"input":[{"type":"function_call","name":"exec","call_id":"a"},{"type":"additional_tools","tools":[]}],"tools":[{"type":"namespace","tools":[{"type":"custom","name":"exec"}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range protocols.All() {
			request, err := Parse(p, nil, []byte(body))
			if err != nil || request.CheckLinks() != nil {
				continue
			}
			positions, end := request.Anchors()
			added := append([]string{p.UserMessage("Go.")}, request.Adopt(request)...)
			edited, _ := request.Apply(Edit{Model: experiments.Model{ID: "other", MaxTokens: 1, Effort: "low"}, Insert: map[int][]string{positions[end]: added}})
			require.Equal(t, "other", edited.Settings.Get("model").Str)
			require.True(t, json.Valid(slices.Concat(edited.Body(p)...)))
		}
	})
}
