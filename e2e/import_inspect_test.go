package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInspectLogsAndMiniTrajectoriesAreImported(t *testing.T) {
	const messages = `[{"role":"user","content":"List."},
		{"role":"assistant","tool_calls":[{"id":"a","function":"bash","arguments":{"cmd":"ls -l"}}]},
		{"role":"tool","tool_call_id":"a","content":"notes.txt"}]`
	p := newProject(t, files{
		"logs/quiz.json": `{"version":2,"status":"success","eval":{"task":"quiz","task_id":"t","model":"m"},"samples":[
			{"id":1,"epoch":1,"scores":{"match":{"value":"P"}},"messages":` + messages + `},
			{"id":1,"epoch":2,"error":{"message":"no server"}}]}`,
		"logs/fix.traj.json": `{"trajectory_format":"mini-swe-agent-1.1","messages":[{"role":"user","content":"Fix."},
			{"role":"assistant","extra":{"actions":[{"command":"make"}]}}]}`,
	})
	p.nightlab("import", "logs", "--as", "logs").exits(0)
	p.golden("second import", p.nightlab("import", "logs", "--as", "logs").exits(0).stdout)
	require.Equal(t, map[string]float64{"quiz:1/m/1": 0.5, "quiz:1/m/2": noScore, "fix/mini-swe-agent/1": noScore}, p.trials().scores())
	require.Equal(t, []string{"notes.txt"}, outputs(p.show("logs/quiz:1/m/1").Tickets[0]))
}
