package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// files maps paths to their text. A leading line break is dropped, and these are filled in:
//
//	{{common}}   three lines of an experiment file: tasks/*, the model server and the gates
//	{{url}}      the address of the model server, which plays model.yaml
//	{{project}}  the project's folder
//	{{gate}}     a command; `{{gate}} NAME` waits while the test keeps that gate shut
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

const (
	fakeKey = "sk-planted-for-the-test"

	// At this price a dollar is 1,000 tokens of a reply, however long the request.
	common = `tasks: [tasks/*]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY, price: {input: 0, output: 1000}}
sandbox: {read_only: ["{{gates}}"]}`
)

// project is a user's folder with experiment.yaml in it, and their model server.
type project struct {
	t     testing.TB
	dir   string
	gates string
	env   []string
	model *model
}

func newProject(t testing.TB, content files) *project {
	t.Helper()
	needBinary(t)
	p := &project{t: t, dir: t.TempDir(), gates: newGates(t), model: newModel(t)}
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "E2E_KEY=" + fakeKey, "GORACE=" + os.Getenv("GORACE")}
	p.write(content)
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) fill(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\n"), "{{common}}", common)
	return strings.NewReplacer(
		"{{url}}", p.model.url, "{{project}}", p.dir,
		"{{gates}}", p.gates, "{{gate}}", "bash "+filepath.Join(p.gates, gateScript),
	).Replace(text)
}

func (p *project) write(content files) {
	p.t.Helper()
	for name, text := range content {
		require.NoError(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
		require.NoError(p.t, os.WriteFile(p.path(name), []byte(p.fill(text)), 0o644))
	}
	if script, ok := content["model.yaml"]; ok {
		p.model.setScript(p.fill(script))
	}
}

func (p *project) edit(name, old, replacement string) {
	p.t.Helper()
	text, err := os.ReadFile(p.path(name))
	require.NoError(p.t, err)
	require.Contains(p.t, string(text), old)
	p.write(files{name: strings.Replace(string(text), old, replacement, 1)})
}

// read takes a whole path.
func (p *project) read(path string) string {
	p.t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(p.t, err)
	return string(text)
}

func (p *project) glob(pattern string) []string {
	p.t.Helper()
	paths, err := filepath.Glob(p.path(pattern))
	require.NoError(p.t, err)
	return paths
}

func (p *project) remove(pattern string) {
	p.t.Helper()
	paths := p.glob(pattern)
	require.NotEmpty(p.t, paths, pattern)
	for _, path := range paths {
		require.NoError(p.t, os.RemoveAll(path))
	}
}

// start begins `nightlab run experiment.yaml`.
func (p *project) start(flags ...string) *process {
	p.t.Helper()
	return p.nightlab(append([]string{"run", "experiment.yaml"}, flags...)...)
}

// run runs the experiment to its end, which must have the given exit code.
func (p *project) run(code int, flags ...string) output {
	p.t.Helper()
	return p.start(flags...).exits(code)
}

func ask[T any](p *project, args ...string) (answer T) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.nightlab(args...).exits(0).stdout), &answer))
	return answer
}

func (p *project) report() report.Report {
	return ask[report.Report](p, "report", "--format", "json")
}

func (p *project) status() notebook.Status { return ask[notebook.Status](p, "status", "--json") }

func (p *project) show(id string) trialview.Trial {
	return ask[trialview.Trial](p, "show", id, "--json")
}

func (p *project) trials() trials { return ask[trials](p, "trials", "--format", "json") }

// trials come sorted by task, arm and attempt.
type trials []notebook.Trial

const noScore = -1

// scores is keyed by TASK/ARM/ATTEMPT.
func (all trials) scores() map[string]float64 {
	scores := map[string]float64{}
	for _, trial := range all {
		_, key, _ := strings.Cut(trial.ID, "/")
		if scores[key] = noScore; trial.Score != nil {
			scores[key] = *trial.Score
		}
	}
	return scores
}

// outputs lists what a ticket's calls showed the model.
func outputs(ticket trialview.Ticket) []string {
	var all []string
	for _, turn := range ticket.Transcript.Turns {
		for _, call := range turn.Calls {
			all = append(all, strings.TrimSpace(call.Result.Output))
		}
	}
	return all
}
