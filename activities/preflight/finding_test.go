package preflight

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFindingWithNoLineNamesOnlyItsFile(t *testing.T) {
	require.Equal(t, "task.toml: wrong", Finding{File: "task.toml", Message: "wrong"}.Brief())
	require.Equal(t, "task.yaml:3: wrong", Finding{File: "task.yaml", Line: 3, Message: "wrong"}.Brief())
}

func TestAFailureThatTasksShareIsSaidOnce(t *testing.T) {
	missing := func(task, program string) Finding {
		return Finding{Status: Fail, Kind: Setup, Task: task, File: task + ".yaml", Line: 2, Message: "no " + program}
	}
	failing := func(task, output string) Finding {
		return Finding{Status: Fail, Kind: Solution, Task: task, Message: "it fails", Output: output}
	}
	passing := func(task string) Finding { return Finding{Status: OK, Kind: Idle, Task: task, Message: "fine"} }
	report := Report{Experiment: "e", Findings: []Finding{
		missing("a", "pnpm"), missing("a", "pnpm"), missing("b", "zig"), missing("b", "pnpm"), missing("c", "pnpm"),
		failing("d", "one"), passing("d"), failing("e", "two"), passing("e"),
	}}
	var text strings.Builder
	require.NoError(t, report.Write(&text))
	require.Equal(t, `FAIL  a.yaml:2: 3 tasks (a, b, c): no pnpm
FAIL  b.yaml:2: task b: no zig
FAIL  task d: it fails
        | one
ok    task d: fine
FAIL  task e: it fails
        | two
ok    task e: fine

e needs mending: 2 ok, 0 to look at, 7 failed.
`, text.String())
}
