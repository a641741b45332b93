package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestACallUsesTheFilesThatItsToolRuns(t *testing.T) {
	arm := Arm{Toolbox: Toolbox{
		Files:    []GivenFile{{Path: "bin/lint.sh"}, {Path: "calc.py"}, {Path: "idle.py"}},
		Commands: []CommandTool{{Name: "lint", Run: `./bin/lint.sh "$ARG_PATH"`}},
		Servers:  []Server{{Name: "calc", Command: []string{"python3", "calc.py"}}, {Name: "idle", Command: []string{"bash", "-c", "python3 idle.py"}}},
	}}
	done := &transcript.Result{}
	calls := []transcript.Call{
		{Tool: "calc__add", Result: done}, {Tool: "calc__add", Result: done}, {Tool: "lint", Result: done},
		{Tool: "idle__wait", Result: done, Denied: true},
	}
	require.Equal(t, map[string]int{"file:calc.py": 2, "mcp:calc": 2, "tool:calc__add": 2, "file:bin/lint.sh": 1, "tool:lint": 1},
		arm.Uses(&transcript.Transcript{Turns: []transcript.Turn{{Calls: calls}}}))
}
