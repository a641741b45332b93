package experiments

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSandboxLimitsAreRead(t *testing.T) {
	f := mustLoad(t, minimal+"sandbox: {limits: {disk: 20GB, file_size: 512MiB, files: 5000, memory: 1.5g, processes: 64}}", nil)
	require.Equal(t, NativeLimits{Disk: 20 << 30, FileSize: 512 << 20, Files: 5000, Memory: 3 << 29, Processes: 64}, f.Sandbox.Limits)
}

func TestDefaultSandboxLimitsAreNotStored(t *testing.T) {
	stored, err := json.Marshal(mustLoad(t, minimal, nil).Sandbox)
	require.NoError(t, err)
	var keys map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(stored, &keys))
	require.NotContains(t, keys, "limits", "a new key would change the digests of stored experiments")
}

func TestBadSandboxLimitsAreRefusedAtTheirLine(t *testing.T) {
	for _, limit := range []string{"disk: 20", "disk: lots", "memory: -1GB", "memory: 9999999PB", "file_size: 1MB", "files: 0", "processes: 1", "cpus: 2"} {
		_, err := load(t, minimal+"sandbox:\n  limits:\n    "+limit, nil)
		require.ErrorContains(t, err, "exp.yaml:6:", limit)
	}
}

func TestAStoredSequentialDesignKeepsWhatItBeganWith(t *testing.T) {
	for _, c := range []struct {
		stored        Design
		written, want Harm
	}{
		{Design{}, "", TestHarm},
		{Design{}, IgnoreHarm, IgnoreHarm},
		{Design{Kind: Sequential}, "", ""},
		{Design{Kind: Sequential}, IgnoreHarm, ""},
		{Design{Kind: Sequential}, TestHarm, TestHarm},
		{Design{Kind: Sequential, Harm: IgnoreHarm}, "", IgnoreHarm},
	} {
		f := File{Experiment: Experiment{Design: Design{Kind: Sequential, Harm: c.written}}}
		f.keepStoredDesign(Experiment{Design: c.stored})
		require.Equal(t, c.want, f.Design.Harm, c)
	}
}

func TestFlagMistakes(t *testing.T) {
	for flag, want := range map[string]string{
		`{name: a, when: edit > 0}`:                        `:4: flag a, at column 25: unknown name edit; did you mean "edits"?`,
		`{name: a, when: calls}`:                           `:4: flag a, at column 25: this is not true or false`,
		`{name: a, when: 'ran("(")'}`:                      `:4: flag a, at column 30: error parsing regexp`,
		`{name: a, when: 'changed("[")'}`:                  `:4: flag a, at column 34: "[" is not a valid glob`,
		`{name: a, when: ran(outcome)}`:                    `:4: flag a, at column 29: ran takes text in quotes`,
		`{name: a}`:                                        `"when"`,
		`{name: a;b, when: passed}`:                        `:4: "a;b" cannot name a flag`,
		`{name: rewrote_test, when: passed}`:               `:4: there is already a flag named rewrote_test`,
		`{name: a, when: passed}, {name: a, when: passed}`: `:4: there is already a flag named a`,
	} {
		_, err := load(t, minimal+"flags: ["+flag+"]", nil)
		require.ErrorContains(t, err, want)
	}
}

func TestScopeMistakes(t *testing.T) {
	for scope, want := range map[string]string{`../a`: "not inside the workspace", `"!a"`: `no "!" patterns`, `"a["`: "not a valid pattern"} {
		_, err := load(t, minimal, files{"tasks/z/task.yaml": "tickets: [{prompt: Go., checks: [{name: a, run: ls}]}]\nscope: [" + scope + "]"})
		require.ErrorContains(t, err, "task.yaml:2: scope")
		require.ErrorContains(t, err, want)
	}
}

func TestAnExperimentHasALargestSize(t *testing.T) {
	sized := func(arms, attempts int) string {
		text := fmt.Sprintf("tasks: tasks/a\nagent: nop\nattempts: %d\narms: {", attempts)
		for i := range arms {
			text += fmt.Sprintf("a%d: {}, ", i)
		}
		return text + "}"
	}
	require.Len(t, mustLoad(t, sized(MaxArms, MaxTrials/MaxArms), nil).Arms, MaxArms)
	_, err := load(t, sized(MaxArms+1, 1), nil)
	require.ErrorContains(t, err, "exp.yaml:4: there are 1001 arms")
	_, err = load(t, sized(101, 10_000), nil)
	require.ErrorContains(t, err, "exp.yaml:3: its attempts, tasks and arms make 1010000 trials")
}
