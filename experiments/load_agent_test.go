package experiments

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAgentMistakes(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for settings, want := range map[string]string{
		"agent: claude":                                     `did you mean "claude-code"`,
		"agent: claude-code":                                `claude-code cannot speak openai-chat`,
		"agent: {name: nop, args: [x]}":                     "takes no settings",
		"agent: {args: [x]}":                                "the agent has no name",
		"agent: {name: pi, command: x}":                     "remove name, path and args",
		"agent: {command: []}":                              "the command is empty",
		"agent: {command: 'x {{prompt}}'}":                  "bash would read {{prompt}} as code",
		"agent: {command: [x, '{{promt}}']}":                `did you mean "prompt"`,
		"agent: {name: pi, env: {A=B: c}}":                  "cannot name a variable",
		"agent: {name: pi, path: gone}":                     "there is no program at",
		"agent: {command: [./exp.yaml]}":                    "chmod +x",
		"agent: {command: [x], folder: .}":                  "holds the experiment",
		"agent: {name: pi, forget: [~/../x]}":               "cannot forget",
		"agent: {name: pi, forget: [/etc]}":                 "cannot forget",
		"agent: pi\ntools: [bash]":                          "only the built-in agent has tools",
		"agent: pi\ncommand_timeout: 1m":                    "only the built-in agent has command_timeout",
		"agent: pi\nrules: [{when: 'true', tools: [edti]}]": `there is no tool "edti"`,
	} {
		_, err := load(t, minimal+settings, nil)
		require.ErrorContains(t, err, want, settings)
		require.Regexp(t, `exp\.yaml:\d+`, err, settings)
	}
}

func TestAnAgentsDigestCoversItsBuildAndNotItsPlace(t *testing.T) {
	digestWith := func(program string) string {
		bin := t.TempDir()
		t.Setenv("PATH", bin)
		require.NoError(t, os.WriteFile(filepath.Join(bin, "pi"), []byte(program), 0o755))
		// The built-in agent's settings do not reach an arm that names another.
		arm := mustLoad(t, someTasks+aModel+"tools: [bash]\narms: {control: {agent: pi}}", nil).Arms[0]
		require.Equal(t, Location{Path: filepath.Join(bin, "pi"), OnPath: true}, arm.Program.Location)
		return arm.Digest()
	}
	first := digestWith("one")
	require.Equal(t, first, digestWith("one"))
	require.NotEqual(t, first, digestWith("two"))
}

func TestARuleMayNarrowAnOutsideAgentsTools(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	arm := mustLoad(t, minimal+"agent: pi\nrules: [{when: 'calls > 3', tools: [edit]}]", nil).Arms[0]
	require.Equal(t, []string{"edit"}, arm.Rules[0].Tools)
}

func TestAnArgumentThatMeansAFileOfTheAgentsFolderGetsAHint(t *testing.T) {
	for command, want := range map[string]string{
		`[python3, run.py]`:                           "looks for run.py there; for the file in its folder, write {{folder}}/run.py",
		`[python3, ./mine/run.py]`:                    "write {{folder}}/run.py",
		`python3 -u run.py`:                           `write "$NIGHTLAB_AGENT_DIR"/run.py`,
		`[python3, "{{folder}}/run.py", ., exp.yaml]`: "",
		`python3 "$NIGHTLAB_AGENT_DIR"/run.py`:        "",
	} {
		settings := "arms: {control: , other: }\nagent:\n  folder: mine\n  command: " + command
		warnings := mustLoad(t, someTasks+aModel+settings, files{"mine/run.py": ""}).Warnings()
		if want == "" {
			require.Empty(t, warnings, command)
			continue
		}
		require.Len(t, warnings, 1, command)
		require.Contains(t, warnings[0], "exp.yaml:6")
		require.Contains(t, warnings[0], want)
	}
}
