package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/rules"
)

func TestRulesAreInheritedOrReplaced(t *testing.T) {
	f := mustLoad(t, someTasks+aModel+`
rules: [loop-breaker]
arms:
  control:
  a:
    prompt: {append: Go.}
    rules:
      - loop-breaker
      - {preset: loop-breaker, name: halt, stop: true}
      - {preset: investigate-then-edit, when: calls > 3, tools: [edit, write]}
  b: {extends: a, notes: N.md}
  c: {rules: []}
  d: {extends: a, agent: nop}
`, nil)
	control, a, b := f.Arms[0], f.Arms[1], f.Arms[2]
	require.Equal(t, rules.Rule{Name: "halt", When: control.Rules[0].When, Stop: true}, a.Rules[1])
	require.Equal(t, []string{"write", "edit"}, a.Rules[2].Tools)
	require.Contains(t, a.Rules[2].Say, "changed nothing")
	require.Equal(t, a.Rules, b.Rules)
	require.Empty(t, f.Arms[3].Rules)
	require.NotEqual(t, control.Digest(), f.Arms[3].Digest())
	require.Equal(t, []string{"prompt.append", "notes", "rule:investigate-then-edit"}, b.Changes(control))
	require.Empty(t, f.Arms[3].Changes(control))
	require.Empty(t, f.Arms[4].Changes(control))
}

func TestPrintedPresetsLoadAsTheirNames(t *testing.T) {
	for _, preset := range rules.Presets() {
		for _, written := range []string{preset.YAML, "- " + preset.Name} {
			require.Equal(t, []rules.Rule{preset.Rule}, mustLoad(t, minimal+"rules:\n"+written+"\n", nil).Arms[0].Rules)
		}
	}
}

func TestBadRules(t *testing.T) {
	for written, want := range map[string]string{
		"- name: n\n  when: calls > 1 && edit == 0\n  stop: true":  `:6: rule "n": when, at column 22: unknown name edit`,
		"- when: |\n    calls > 1 &&\n    edit == 0\n  stop: true": `:7: rule "rule-1": when, at column 5`,
		"- when: true\n  say: You made {{ cals }}.":                `:6: rule "rule-1": say, at column 20`,
		"- when: true\n  deny: Not {{ call.output }}.":             `:6: rule "rule-1": deny, at column 16`,
		"- loop-braker":                                `:5: there is no preset "loop-braker"; did you mean "loop-breaker"?`,
		"- loop-breaker\n- loop-breaker":               ":6: there is already a rule",
		"- {when: true}":                               "does nothing",
		"- {stop: true}":                               "has no condition",
		"- {when: true, deny: true}":                   "needs a reason",
		"- {when: true, stop: true, say: Bye.}":        "two rules",
		"- {when: true, stop: true, times: 2}":         "remove times",
		"- {when: true, deny: No., say: Hi.}":          "two rules",
		"- {when: cost > 1, stop: true}":               `needs a price, and arm "control" has none`,
		"- {when: true, say: 'At {{ cost }}.'}":        "needs a price",
		"- {when: true, tools: [edit]}\ntools: [bash]": `arm "control" lacks edit`,
		"- {when: true, tools: [bsh]}":                 `did you mean "bash"?`,
	} {
		_, err := load(t, minimal+"rules:\n"+written+"\n", nil)
		require.ErrorContains(t, err, want, written)
	}
}
