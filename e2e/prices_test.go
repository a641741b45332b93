package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/prices"
)

// Gemini 3.1 Pro costs $2 in, $0.20 from the cache and $12 out; above 200,000 tokens, $4, $0.40 and $18.
const (
	shortRequest = `{"prompt_tokens":100000,"completion_tokens":1000,"prompt_tokens_details":{"cached_tokens":50000}}`
	longRequest  = `{"prompt_tokens":300000,"completion_tokens":1000,"prompt_tokens_details":{"cached_tokens":250000}}`
	bothRequests = (0.1 + 0.01 + 0.012) + (0.2 + 0.1 + 0.018)
)

func TestAShortNameKeepsADollarBudgetWithoutAPrice(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{"experiment.yaml": `
tasks: [tasks/*]
model: {name: gemini/gemini-3.1-pro-preview, url: "{{url}}", key_env: E2E_KEY}
attempts: 5
concurrency: 1
budget: {experiment: {cost: 0.85}}
arms: {control: {}}`}))
	p.model.intercept(func(call request, w http.ResponseWriter, _ *http.Request) bool {
		delta, reason, usage := `{"content":"Done."}`, "stop", longRequest
		if call.turn == 1 {
			delta = `{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}]}`
			reason, usage = "tool_calls", shortRequest
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, `data: {"choices":[{"delta":%s,"finish_reason":%q}],"usage":%s}`+"\n\ndata: [DONE]\n\n", delta, reason, usage)
		return true
	})

	planned := p.nightlab("plan", "experiment.yaml").exits(0).stdout
	source := prices.TableSource()
	p.golden("plan", strings.NewReplacer(source.Date, "{{table's date}}", source.Name, "{{table's source}}").Replace(paragraphsWith(planned, "Price for")))

	p.golden("out of dollars", p.run(3).failure())
	require.Equal(t, 4, p.model.count())
	require.InDelta(t, 2*bothRequests, *p.report().Spent, 1e-9)
	require.InDelta(t, bothRequests, *p.trials()[0].Cost, 1e-9)
}
