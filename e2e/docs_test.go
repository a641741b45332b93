package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/retrieval"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestTheDocsExampleTellsMissedFromIgnored(t *testing.T) {
	t.Parallel()
	p := runExample(t, "docs")
	arms := lists.GroupBy(p.report().Arms, func(arm report.Arm) string { return arm.Name })
	require.Equal(t, []int{0, 4, 8}, []int{arms["none"][0].Passed, arms["retrieved"][0].Passed, arms["oracle"][0].Passed})
	require.Equal(t, []report.Retrieval{
		{Retrieved: notebook.RetrievedAll, Passed: 4, Failed: 4}, {Retrieved: notebook.RetrievedNone, Failed: 4},
	}, arms["retrieved"][0].Retrieval)
	require.Equal(t, []report.Delivery{{Change: "docs", Trials: 12, Arrived: 12}}, p.report().Comparisons[0].Delivery)
	p.golden("show", p.nightlab("show", "docs/drain/retrieved/1").exits(0).stdout)

	measured := ask[retrieval.Result](p, "retrieval", "docs/experiment.yaml", "--format", "json")
	require.Equal(t, "retrieved", measured.Arm)
	require.InDelta(t, 2.0/3, measured.Searches[0].Recall, 1e-9)
	require.Equal(t, "drain", measured.Tickets[2].Task)
	require.Equal(t, 4, measured.Tickets[2].Trials)
}

var manual = files{
	"manual/limits.md": "# Limits\n\n## Throttle\n\nTo throttle, write zebra.\n\n## Colours\n\nPaint is blue.\n",
	"tasks/fix/task.yaml": `
setup: ["mkdir -p ~/lib && printf '# Throttle\\n\\nTo throttle, write zebra.\\n' > ~/lib/limits.md"]
relevant: ["limits.md#Throttle"]
tickets: [{prompt: Throttle it., checks: [{name: fixed, run: grep zebra state}]}]`,
	"tasks/fix/checks/throttle.md": "# Throttle\n\nThrottle it: SECRET",
	"old/unlisted/task.yaml":       "tickets: [{prompt: Old., solution: ../../answer.txt, checks: [{name: a, run: 'true'}]}]",
	"old/unlisted/checks/notes.md": "# Throttle\n\nThrottle it: SECRET",
	"answer.txt":                   "Throttle it: SECRET",
	"model.yaml": `
behaviours:
  - {when: {message: write zebra}, steps: [bash: echo zebra > state]}
  - {when: {ticket: write zebra}, steps: [bash: echo zebra > state]}
  - {when: {ticket: Search first}, steps: [call: {tool: search_docs, arguments: '{"query": "throttle"}'}]}
  - steps: [bash: ls, bash: pwd]
`,
}

func (p *project) passages(arm string) []string {
	docs := p.show("docs/fix/" + arm + "/1").Tickets[0].Graded.Docs
	return lists.Map(docs.Passages, func(passage transcript.Passage) string { return passage.ID })
}

func TestDocsArriveByEveryRouteAndHoldNoAnswers(t *testing.T) {
	t.Parallel()
	p := newProject(t, manual.with(files{"experiment.yaml": `
name: docs
{{common}}
attempts: 1
design: {fork: true}
docs: {path: manual, k: 1}
arms:
  control: {docs: none}
  tool: {docs: {deliver: tool}, prompt: {append: Search first.}}
  rule: {docs: {rule: stuck}, rules: [{name: stuck, when: calls >= 1, say: Read this.}]}
  quiet: {docs: {rule: stuck}, rules: [{name: stuck, when: calls >= 99, say: Read this.}]}
  inside: {docs: {command: echo ~/lib}}
  wide: {docs: {path: ., k: 50}}
`}))
	p.run(0)
	scores := p.trials().scores()
	require.Equal(t, []float64{0, 0, 1, 1, 1}, []float64{scores["fix/control/1"], scores["fix/quiet/1"], scores["fix/rule/1"], scores["fix/inside/1"], scores["fix/wide/1"]})
	for arm, id := range map[string]string{"tool": "limits.md#throttle", "rule": "limits.md#throttle", "inside": "lib/limits.md#throttle"} {
		require.Equal(t, []string{id}, p.passages(arm), arm)
		require.Equal(t, notebook.RetrievedAll, p.show("docs/fix/"+arm+"/1").Result.Retrieved, arm)
	}
	require.Empty(t, p.passages("quiet"))
	require.Contains(t, outputs(p.show("docs/fix/tool/1").Tickets[0])[0], "write zebra")
	require.NotContains(t, p.show("docs/fix/rule/1").Tickets[0].Transcript.Prompt, "zebra")
	require.NotContains(t, p.show("docs/fix/wide/1").Tickets[0].Transcript.Prompt, "SECRET")
	for _, path := range p.passages("wide") {
		require.Contains(t, path, "manual/limits.md#")
	}
}

func TestMistakesInDocsCostNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, manual)
	for name, docs := range map[string]string{
		"a task's checks":           "tasks/fix/checks",
		"an unlisted task's checks": "old/unlisted/checks",
		"dense with no model":       "{path: manual, search: dense}",
		"absent rule":               "{path: manual, rule: absent}",
		"failing command":           "{command: exit 3}",
		"unset key":                 `{path: manual, embeddings: {url: "{{url}}", id: e, key_env: UNSET}}`,
	} {
		p.write(files{"experiment.yaml": "{{common}}\narms: {control: {docs: " + docs + "}}"})
		p.golden(name, p.run(2).failure())
	}
	p.write(files{"experiment.yaml": "{{common}}\narms: {control: {docs: {path: manual, deliver: oracle}}}"})
	p.edit("tasks/fix/task.yaml", "limits.md#Throttle", "limits.md#Absent")
	p.golden("absent section", p.run(2).failure())
	require.Zero(t, p.model.count())
}

func TestDenseSearchFindsWhatSharesNoWord(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			t.Error(err)
		}
		var data []map[string]any
		for i, text := range asked.Input {
			vector := []float64{0, 1}
			if strings.Contains(text, "zebra") || strings.Contains(text, "Slower") {
				vector = []float64{1, 0}
			}
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		if err := json.NewEncoder(w).Encode(map[string]any{"data": data}); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	p := newProject(t, manual.with(files{
		"experiment.yaml": "{{common}}\narms: {control: {docs: {path: manual, k: 1, embeddings: {url: " + server.URL + ", id: e}}}}",
	}))
	p.edit("tasks/fix/task.yaml", "Throttle it.", "Slower!")
	measured := ask[retrieval.Result](p, "retrieval", "experiment.yaml", "--format", "json")
	require.Equal(t, []float64{0, 1, 1}, lists.Map(measured.Searches, func(s retrieval.Search) float64 { return s.Recall }))
}

func TestAResumeSendsTheSameDocsAndAForkCannotChangeThem(t *testing.T) {
	t.Parallel()
	p := newProject(t, manual.with(files{"experiment.yaml": `
name: docs
{{common}}
attempts: 1
concurrency: 1
arms:
  control: {}
  told: {docs: {path: manual, k: 1}}
`}))
	p.stopAt(p.model.hold(func(r request) bool { return strings.Contains(r.body, "write zebra") }), syscall.SIGKILL)
	p.run(0)
	told := p.show("docs/fix/told/1")
	require.Equal(t, 1, strings.Count(told.Tickets[0].Transcript.Prompt, "write zebra"))
	require.Equal(t, []string{"limits.md#throttle"}, p.passages("told"))
	p.golden("fork", p.nightlab("fork", "docs/fix/control/1", "--at-turn", "1", "--arm", "told").exits(2).failure())

	p.edit("manual/limits.md", "blue", "red")
	p.golden("edited docs", p.run(2).failure())
}

func TestDocsReachAnOutsideAgent(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
docs: manual
arms:
  control: {}
  later: {docs: {rule: first}, rules: [{name: first, when: calls >= 1, say: Read this.}]}`)
	p.write(files{"manual/a.md": "# Tickets\n\nA ticket wants one line."})
	p.run(0)
	for _, trial := range p.trials() {
		require.Contains(t, trial.Delivered, "docs", trial.ID)
		require.Equal(t, "a.md#tickets", p.show(trial.ID).Tickets[1].Graded.Docs.Passages[0].ID)
	}
}
