package gateway

import (
	"bufio"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func FuzzAnyStreamCanBeStoredAndSentBack(f *testing.F) {
	for _, answer := range []http.HandlerFunc{
		dialects[experiments.Anthropic].thinks, dialects[experiments.OpenAIResponses].thinks,
		streams("tool_calls", `"reasoning_details":[{"type":"reasoning.text","text":"a"}]`, call("a", "bash", lsArguments)),
	} {
		recorded := httptest.NewRecorder()
		answer(recorded, nil)
		f.Add(recorded.Body.String())
	}
	f.Fuzz(func(t *testing.T, stream string) {
		for _, p := range protocols.All() {
			conversation := p.NewConversation(experiments.Model{})
			conversation.Offer(describeTools(testTools))
			require.NoError(t, conversation.Start("system", "prompt", "key"))
			answer, err := p.ReadReply(bufio.NewReader(strings.NewReader(stream)))
			if err != nil {
				continue
			}
			turn := newReviewer(testTools, nil).review(answer)
			for i := range turn.Calls {
				turn.Calls[i].Result = &transcript.Result{}
			}
			_, err = json.Marshal(turn)
			require.NoError(t, errors.Join(err, conversation.Add(turn)))
			pieces, err := conversation.Body()
			require.NoError(t, err)
			require.True(t, json.Valid(slices.Concat(pieces...)), p.API())
		}
	})
}
