package gateway

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/chat"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestAStreamNeedsNoFinalLineBreak(t *testing.T) {
	for api, body := range map[experiments.API]string{
		"openai-chat": delta(`"content":"Done."`) + stops + "data: [DONE]",
		"anthropic": `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Done."}}` + "\n\n" +
			`data: {"type":"content_block_stop","index":0}` + "\n\n" +
			`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}` + "\n\n" + `data: {"type":"message_stop"}`,
		"openai-responses": `data: {"type":"response.completed","response":{"status":"completed",` +
			`"output":[{"type":"message","content":[{"type":"output_text","text":"Done."}]}]}}`,
	} {
		t.Run(string(api), func(t *testing.T) {
			r := rigOn(t, api, status(200, body))
			require.Equal(t, "Done.", r.ends(transcript.Finished).Turns[0].Text)
			require.Len(t, r.requests(), 1)
		})
	}
}

func TestAWebPageInPlaceOfAReplyPointsAtTheURL(t *testing.T) {
	_, err := chat.Protocol.ReadReply(bufio.NewReader(strings.NewReader("<html>Sign in</html>")))
	require.ErrorContains(t, err, "the url is not a Chat Completions server")
}
