package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"
)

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
