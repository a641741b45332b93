package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
)

const raggedTable = `task,arm,score,model
org/repo#1,old,0,m
org/repo#1,old,1,m
org/repo#1,new,,m
org/repo#1,new,1,m
org/repo#1,new,1,m
other,old,0.5,m
`

func TestAnImportedTableIsAFinishedExperiment(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"t.csv": raggedTable, "bad.csv": raggedTable + "more,new,1,m\nmore,old,7,m\n"})
	first := p.nightlab("import", "t.csv", "--as", "past").exits(0)
	p.golden("import", first.stdout)
	p.golden("notes of the import", first.stderr)
	p.golden("second import", p.nightlab("import", "t.csv", "--as", "past").exits(0).stdout)
	p.golden("bad score", p.nightlab("import", "bad.csv", "--as", "past").exits(2).failure())

	got := p.report()
	require.True(t, got.Finished)
	require.Equal(t, 6, got.Planned)
	versus := got.Comparisons[0]
	require.Equal(t, "old", versus.Control)
	require.Equal(t, 2, versus.ControlTrials, "an invalid row with no attempt takes no other row out")
	require.InDelta(t, 0.5, *versus.Difference, 1e-9)
	require.Equal(t, "past: imported; 5 scored, 1 invalid, cost unknown\n", p.nightlab("status").exits(0).stdout)
	for _, trial := range p.trials() {
		require.Equal(t, trial.Score, p.show(trial.ID).Result.Score)
	}
	for _, args := range [][]string{{"resume"}, {"pause"}, {"cancel"}, {"shell", "past/other/old/1"}, {"try-rule", "--when", "calls > 1"}} {
		p.golden(args[0], p.nightlab(args...).exits(2).failure())
	}
}

func TestExportedTrialsReadBackAndNamesAreNotShared(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{
		"experiment.yaml": "{{common}}\nattempts: 2\narms: {control: {}, other: {}}",
		"model.yaml":      "behaviours: [{steps: [{bash: echo more >> done}]}]",
	}))
	p.run(0)
	native := p.report()
	rows := func(name string) string {
		return strings.ReplaceAll(p.nightlab("trials", name, "--format", "csv").exits(0).stdout, "\n"+name+"/", "\n")
	}
	for _, format := range []string{"csv", "json"} {
		p.write(files{"export": p.nightlab("trials", native.Experiment, "--format", format).exits(0).stdout})
		p.nightlab("import", "export", "--as", format).exits(0)
		copied := ask[report.Report](p, "report", format, "--format", "json")
		require.Equal(t, native.Arms[0].ScoreCounts, copied.Arms[0].ScoreCounts)
		require.Equal(t, native.Comparisons[0].Test, copied.Comparisons[0].Test)
	}
	require.Equal(t, rows(native.Experiment), rows("csv"))
	p.golden("import over a run", p.nightlab("import", "export", "--as", native.Experiment).exits(2).failure())

	p.nightlab("import", "export", "--as", native.Experiment, "--lab", "second").exits(0)
	p.golden("run over an import", p.run(2, "--lab", "second").failure())
}
