package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
)

const (
	toolboxTrial = "experiment/sum/control/1"
	sumSkill     = "\ufeff---\r\nname: sums\r\ndescription: Adds numbers.\r\nmodel: any\r\n---\r\nRun add.sh.\r\n"
)

// withToolbox is a project whose model takes the given steps on a task that wants 5 in a file.
func withToolbox(t *testing.T, settings, steps string) *project {
	t.Helper()
	t.Parallel()
	return newProject(t, files{
		"experiment.yaml": "{{common}}\nattempts: 1\narms: {control: {}}" + settings,
		"model.yaml":      "behaviours:\n  - steps:" + steps,
		"tasks/sum/task.yaml": `
workspace: workspace
tickets:
  - prompt: Add.
    checks: [{name: sum, run: '[ "$(cat sum AGENTS.md)" = 5original ] && [ ! -e guides ] && [ "$(git status --short)" = "?? sum" ]'}]`,
		"tasks/sum/workspace/AGENTS.md": "original",
		"guide.md":                      "Always add twice.\r\n",
		"sums/SKILL.md":                 sumSkill,
		"sums/add.sh":                   "printf 5 > sum",
	})
}

func withServer(t *testing.T, settings, steps string) *project {
	t.Helper()
	p := withToolbox(t, "\nmcp: {calc: {command: ['{{gates}}/calc'], env: {SUM_FILE: sum}}}"+settings, steps)
	built, err := exec.Command("go", "build", "-ldflags", "-s -w", "-o", filepath.Join(p.gates, "calc"), "./testdata/mcp-server").CombinedOutput()
	require.NoError(t, err, string(built))
	return p
}

// usesIn gives the trials that each item reached, and its calls.
func usesIn(r report.Report) map[string][2]int {
	uses := map[string][2]int{}
	for _, use := range r.Toolbox {
		uses[use.Item] = [2]int{use.Reached, use.Calls}
	}
	return uses
}

func TestToolboxExampleScoresWhereTheSkillWasUsed(t *testing.T) {
	t.Parallel()
	p := runExample(t, "skill")
	r := p.report()
	use := r.Toolbox[0]
	require.Equal(t, []int{0, use.Used, 8, 2 * use.Used}, []int{r.Arms[0].Passed, r.Arms[1].Passed, use.Reached, use.Calls})
	require.Positive(t, use.Used)

	p.edit("skill/experiment.yaml", "name: skill", "name: unused")
	p.edit("skill/experiment.yaml", "attempts: 8", "attempts: 1\ndesign: {fork: true}")
	p.edit("skill/skills/url-slugs/SKILL.md", "Turns text", "Makes text")
	p.golden("report", withoutTables(p.nightlab("run", "skill/experiment.yaml").exits(0).stdout))
	require.Nil(t, p.show("unused/slug/skill/1").Result.Fork)
}

func TestToolboxFilesAreSeenAndNeverGraded(t *testing.T) {
	p := withToolbox(t, `
files: {AGENTS.md: guide.md, "guides/a [b].md": guide.md}
skills: [sums]
verify: [grep -q twice AGENTS.md]`, `
      - bash: cat AGENTS.md; echo more >> AGENTS.md; git add -A; git status --short
      - call: {tool: skill, arguments: '{"name": "sums"}'}
      - bash: bash ~/.nightlab-agent/skills/sums/add.sh`)
	p.run(0)
	trial := p.show(toolboxTrial)
	said := outputs(trial.Tickets[0])
	require.Equal(t, "Always add twice.", said[0])
	require.Contains(t, said[1], "Run add.sh.")
	require.Contains(t, trial.Tickets[0].Transcript.System, "Always add twice.")
	require.Equal(t, 1.0, *trial.Result.Score)
	require.Equal(t, []int{1, 1}, []int{*trial.Result.Edits, trial.Result.Diff.Files})
	require.Equal(t, [2]int{1, 2}, usesIn(p.report())["skill:sums"])
	require.Equal(t, [2]int{1, 1}, usesIn(p.report())["file:AGENTS.md"])
}

func TestToolboxCommandsTakeArgumentsAsText(t *testing.T) {
	p := withToolbox(t, `
tools: [bash, search_code]
commands:
  - {name: repeat, description: Repeats., parameters: {word: A word}, run: 'echo "$ARG_WORD"'}
  - {name: save, description: Saves., parameters: {n: {type: integer}}, run: 'printf "$ARG_N" > sum'}
rules:
  - {when: 'call.tool == "save" && call.arguments contains "4"', deny: Not four.}
  - {when: edits > 0, tools: [search_code, save]}`, `
      - call: {tool: repeat, arguments: '{"word": "$(touch ran); x"}'}
      - call: {tool: save, arguments: '{"n": 4}'}
      - call: {tool: save, arguments: '{"n": 5}'}
      - call: {tool: repeat, arguments: '{"word": "late"}'}
      - call: {tool: search_code, arguments: '{"pattern": "^(orig|5$)"}'}
      - call: {tool: search_code, arguments: '{"pattern": "-absent"}'}
      - call: {tool: search_code, arguments: '{"pattern": "orig", "path": "AGENTS.md"}'}`)
	p.run(0)
	trial := p.show(toolboxTrial)
	said := outputs(trial.Tickets[0])
	require.Equal(t, "$(touch ran); x", said[0])
	require.Contains(t, said[1], "Not four.")
	p.golden("withdrawn tool", said[3])
	require.Equal(t, []string{"AGENTS.md:1:original\nsum:1:5", "No matches.", "AGENTS.md:1:original"}, said[4:])
	require.Equal(t, 1.0, *trial.Result.Score)
	require.Equal(t, map[string][2]int{"tool:repeat": {1, 1}, "tool:save": {1, 1}, "tool:search_code": {1, 3}}, usesIn(p.report()))
}

func TestToolboxServerAnswersWithinLimits(t *testing.T) {
	p := withServer(t, "\ncommand_timeout: 5s", `
      - call: {tool: calc__flood, arguments: '{}'}
      - call: {tool: calc__hang, arguments: '{}'}
      - call: {tool: calc__add, arguments: '{"numbers": ["two"]}'}
      - call: {tool: calc__add, arguments: '{"numbers": [2, 3]}'}`)
	p.run(0)
	trial := p.show(toolboxTrial)
	said := outputs(trial.Tickets[0])
	require.Less(t, len(said[0]), 17<<10)
	p.golden("timeout", said[1])
	require.Contains(t, said[2], "integer")
	require.Equal(t, "5", said[3])
	require.Equal(t, []float64{1, 1}, []float64{*trial.Result.Score, float64(*trial.Result.Edits)})
	require.Equal(t, map[string][2]int{
		"mcp:calc": {1, 4}, "tool:calc__add": {1, 2}, "tool:calc__die": {1, 0}, "tool:calc__flood": {1, 1}, "tool:calc__hang": {1, 1},
	}, usesIn(p.report()))
}

func TestToolboxServerThatDiesIsNotScored(t *testing.T) {
	p := withServer(t, "", ` [call: {tool: calc__die, arguments: '{}'}]`)
	p.run(3)
	trial := p.trials()[0]
	require.Nil(t, trial.Score)
	p.golden("cause", trial.Cause)
}

func TestToolboxMistakesStopARunAtTheirLine(t *testing.T) {
	p := withToolbox(t, "", " [bash: ls]")
	p.write(files{"bad/SKILL.md": "---\ndescription: Fine.\nname: Bad Name\n---\n"})
	for name, settings := range map[string]string{
		"server does not start":       "mcp: {calc: {command: echo no luck >&2; exit 3}}",
		"server for an outside agent": "mcp: {calc: {command: [x]}}\nagent: {command: [sh]}",
		"agent has no skills":         "skills: [sums]\nagent: mini-swe-agent",
		"bad skill name":              "skills: [bad]",
		"no skill in the folder":      "skills: [tasks]",
		"file outside the workspace":  "files: {../x.md: guide.md}",
		"tool name is taken":          "commands: [{name: bash, description: d, run: ls}]",
	} {
		p.write(files{"experiment.yaml": "{{common}}\narms: {control: {}}\n" + settings})
		p.golden(name, p.run(2).failure())
	}
}

func TestToolboxComesBackAfterAKill(t *testing.T) {
	p := withServer(t, "\nfiles: {AGENTS.md: guide.md}", `
      - bash: "{{gate}} middle"
      - bash: cat AGENTS.md
      - call: {tool: calc__add, arguments: '{"numbers": [2, 3]}'}`)
	p.stopAt(p.shut("middle"), syscall.SIGKILL)
	p.run(0)
	trial := p.show(toolboxTrial)
	require.Equal(t, []string{"Always add twice.", "5"}, outputs(trial.Tickets[0])[1:])
	require.Equal(t, 1.0, *trial.Result.Score)
}

func TestToolboxSkillsReachAnOutsideAgent(t *testing.T) {
	p := withToolbox(t, "\nagent: {command: [./tiny, '{{prompt}}'], forget: [.tiny-*]}\nskills: [sums]\nfiles: {AGENTS.md: guide.md}", `
      - bash: grep -q twice AGENTS.md && bash "$NIGHTLAB_STATE/skills/sums/add.sh"`)
	program, err := tinyAgent()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, p.path("tiny")))
	p.run(0)
	require.Equal(t, 1.0, *p.show(toolboxTrial).Result.Score)
	require.Equal(t, [2]int{1, 1}, usesIn(p.report())["skill:sums"])
}
