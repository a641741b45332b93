package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestCallsAsTextAndAFullContext(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": `
name: bent
{{common}}
attempts: 1
arms:
  control: {}
  text: {model: {calls: text}, context: trim}
  trim: {context: trim}
`,
		"tasks/count/task.yaml": "tickets: [{prompt: Count., checks: [{name: made, run: test -f made}]}]",
		"model.yaml": `
behaviours:
  - steps:
      - say: <function=bash><parameter=command>seq 1000</parameter></function>
      - say: <function=bash><parameter=command>seq 999</parameter></function>
      - say: <tool_call>{"name":"write","arguments":{"path":"made"
      - say: <tool_call>{"name":"write","arguments":{"path":"made","content":""}}</tool_call>
      - say: Done.
`,
	})
	p.model.reject(func(call request) bool { return len(call.body) > 9000 }, http.StatusBadRequest, "the request exceeds the available context size")
	p.run(0)
	printed := p.nightlab("report", "--full").exits(0).stdout
	all := p.trials()
	require.Equal(t, map[string]float64{"count/control/1": 0, "count/text/1": 1, "count/trim/1": 1}, all.scores())
	require.Equal(t, transcript.ContextLimit, all[0].Outcome)
	require.Equal(t, []int{0, 1, 1}, []int{all[0].ContextTrims, all[1].ContextTrims, all[2].ContextTrims})
	require.Nil(t, all[1].FaultsRecovered)
	p.golden("report", paragraphsWith(printed, "call_in_text", "trimmed"))
	p.golden("show", p.nightlab("show", all[2].ID).exits(0).stdout)
}
