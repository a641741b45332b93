package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/tryrule"
)

// exported runs an experiment with a rule and a binary file, and exports it to out.
func exported(t *testing.T) *project {
	p := newProject(t, chore.with(files{
		"experiment.yaml": "{{common}}\nname: native\nattempts: 2\narms: {plain: {}, nudged: {rules: [{name: nudge, when: calls >= 2, say: Get on.}]}}",
		"model.yaml":      `behaviours: [{steps: [{bash: ls, repeat: 2}, {bash: "echo more >> done; seq 500 | tr 1 '\\0' > 'a b.bin'"}]}]`,
	}))
	p.run(0)
	p.nightlab("export", "--to", "out").exits(0)
	require.Len(t, p.glob("out/trials/*/trial.json"), 4)
	return p
}

func TestOnlyItsOwnerCanReadAnExportOrAJournal(t *testing.T) {
	t.Parallel()
	p := exported(t)
	modes := map[fs.FileMode]bool{}
	for _, dir := range []string{"out", ".nightlab/experiments"} {
		require.NoError(t, filepath.Walk(p.path(dir), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				modes[info.Mode()] = true
			}
			return err
		}))
	}
	require.Equal(t, map[fs.FileMode]bool{0o600: true, fs.ModeDir | 0o700: true}, modes)
}

func TestAnExportReadsBack(t *testing.T) {
	t.Parallel()
	p := exported(t)
	p.golden("export", p.nightlab("export", "--to", "again").exits(0).stdout)
	p.golden("second export", p.nightlab("export", "--to", "out").exits(2).failure())
	rows := func(name string) string {
		return strings.ReplaceAll(p.nightlab("trials", name, "--format", "csv").exits(0).stdout, "\n"+name+"/", "\n")
	}
	native := p.report()
	for name, path := range map[string]string{"folder": "out", "table": "out/trials.csv"} {
		p.nightlab("import", path, "--as", name).exits(0)
		require.Equal(t, rows("native"), rows(name))
		copied := ask[report.Report](p, "report", name, "--format", "json")
		require.Equal(t, native.Pass, copied.Pass)
		require.Equal(t, native.Tasks, copied.Tasks)
		require.Equal(t, native.Arms[1].Use, copied.Arms[1].Use)
		require.Equal(t, native.Comparisons[0].Test, copied.Comparisons[0].Test)
	}
	p.golden("second import", p.nightlab("import", "out", "--as", "folder").exits(0).stdout)

	trajectory := p.glob("out/trials/*nudged__1/trajectory.1.json")[0]
	p.nightlab("import", trajectory, "--as", "bare").exits(0)
	bare := ask[trials](p, "trials", "bare", "--format", "json")[0]
	require.Equal(t, p.show(strings.Replace(bare.ID, "bare", "native", 1)).Result.Measures, bare.Measures)
	require.Contains(t, p.nightlab("show", bare.ID).exits(0).stdout, "Get on.")
	require.Equal(t, 1, ask[tryrule.Result](p, "try-rule", "bare", "--when", "calls >= 2 && edits == 0", "--format", "json").Fired)

	apply := exec.Command("git", "apply", "--include", "*.bin", filepath.Join(filepath.Dir(trajectory), "ticket.1.patch"))
	apply.Dir = t.TempDir()
	said, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", said)
	binary, err := os.ReadFile(filepath.Join(apply.Dir, "a b.bin"))
	require.NoError(t, err)
	require.Len(t, binary, 1892)
	require.Equal(t, "\x00\n2\n", string(binary[:4]))
}

func TestNamesStayInsideAnExport(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"t.csv": "task,arm,score,passed,suite\n../../up,..,0.5,true,s\n/abs,..,1,,\nA,..,0,,\na,..,1,false,\na,.b,,,\n"})
	p.nightlab("import", "t.csv", "--as", "odd", "--control", ".b").exits(0)
	p.nightlab("export", "odd", "--to", "out").exits(0)
	require.Len(t, p.glob("out/trials/*/trial.json"), 5)
	for _, path := range []string{"out", "out/trials.csv"} {
		p.nightlab("import", path, "--as", "odd", "--lab", "lab-"+filepath.Base(path)).exits(0)
		require.Equal(t, p.nightlab("report").exits(0).stdout, p.nightlab("report", "--lab", "lab-"+filepath.Base(path)).exits(0).stdout)
	}
}

const commandsInText = `{"schema_version": "ATIF-v1.5", "agent": {"name": "hands", "version": "1"}, "steps": [
	{"step_id": 1, "source": "user", "message": "Go."},
	{"step_id": 2, "source": "agent", "message": "<bash>ls</bash>", "observation": {"results": [{"content": "a.txt"}]}},
	{"step_id": 3, "source": "agent", "message": "Done."}]}`

func TestABrokenFileIsNamedAndUnknownStaysUnknown(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"runs/good.json": commandsInText, "runs/cut.json": commandsInText[:120]})
	p.golden("import", p.nightlab("import", "runs", "--as", "past").exits(3).stderr)
	p.golden("show", p.nightlab("show", "past/good/hands/1").exits(0).stdout)
	try := func(when string) tryrule.Result {
		return ask[tryrule.Result](p, "try-rule", "--when", when, "--format", "json")
	}
	require.Equal(t, 1, try("turn >= 2").Fired)
	for _, when := range []string{"duplicate_rate < 0.5", "edits == 0", `last.command == ""`, `call.tool == "bash"`} {
		require.Equal(t, 1, try(when).Unknown, when)
	}
}

// BenchmarkImportResults imports 10,000 lemans trials, each in its own folder.
func BenchmarkImportResults(b *testing.B) {
	for name, trajectory := range map[string]string{"alone": "", "with-trajectories": commandsInText} {
		b.Run(name, func(b *testing.B) {
			runs := files{}
			for i := range 10_000 {
				runs[fmt.Sprintf("runs/%d/result.json", i)] = fmt.Sprintf(`{"trial": "t%d", "task": "task-%d", "agent": "miniswen", "model": "m%d",
					"outcome": {"name": "completed"}, "reward": %d, "usage": {"steps": 9, "cost_usd": 0.1, "input_tokens": 900, "output_tokens": 90},
					"phases": [{"name": "agent", "started_at": "2026-01-01T10:00:00Z", "finished_at": "2026-01-01T10:05:00Z"}]}`, i, i%100, i%7, i%2)
				if trajectory != "" {
					runs[fmt.Sprintf("runs/%d/trajectory.json", i)] = trajectory
				}
			}
			p := newProject(b, runs)
			measure(b, func() *process { return p.nightlab("import", "runs", "--as", "big", "--lab", b.TempDir()) })
		})
	}
}
