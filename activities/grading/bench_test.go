package grading

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
)

// BenchmarkGuards times what Check does beyond running the checks once, for an agent that edits a source file of 1,000.
func BenchmarkGuards(b *testing.B) {
	task := progTask("echo 0", plainCheck, true)
	for i := range 1000 {
		task[fmt.Sprintf("workspace/src/%d/%d.txt", i%30, i)] = fmt.Sprint(i)
	}
	r := newRig(b, native, task)
	g := newGrader(r.host, r.after(b, fixProg+"; echo edited >src/1/1.txt"))
	for b.Loop() {
		plan, err := g.plan(b.Context(), tooling.UndoAll)
		require.NoError(b, err)
		require.Len(b, plan.Code, 2)
	}
}
