package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func after(turns ...transcript.Turn) *Facts {
	return &Facts{Transcript: transcript.FromTurns("", turns, "", transcript.Gaps{})}
}

func TestVariables(t *testing.T) {
	a, b := transcript.Call{Tool: "a", Result: new(transcript.Result)}, transcript.Call{Tool: "b", Result: new(transcript.Result)}
	for _, source := range []string{
		"longest_streak == 3 && current_streak == 1 && repeat_streak == 1",
		"calls % 3 == 1 && duplicate_rate == 0.5 && max_repeat == 3 && idle_repeats == 2 && calls_since_edit == 4",
		"let turns = 7; turns == 7",
	} {
		condition, err := Compile(source)
		require.NoError(t, err, source)
		holds, err := condition.Holds(after(transcript.Turn{Calls: []transcript.Call{a, a, a, b}}))
		require.NoError(t, err, source)
		require.True(t, holds, source)
	}
	for _, m := range transcript.Table {
		_, err := Compile(m.Name + " != nil")
		require.Equal(t, m.NotInRules, err != nil, m.Name)
	}
}

func TestMistakesHaveAColumnAndAFix(t *testing.T) {
	for source, want := range map[string]string{
		`calls > 1 && edit == 0`:      `column 14: unknown name edit; did you mean "edits"?`,
		`calls > "x"`:                 "column 7: invalid operation",
		`calls +`:                     "column 7: unexpected token",
		`calls`:                       "column 1: this is not true or false",
		`last.exitcode == 1`:          `column 6: last has no exitcode; did you mean "exit_code"?`,
		`last.arguments.command`:      "use command or path",
		`elapsed > 10m`:               `duration("10m")`,
		`elapsed > "10m"`:             `duration("10m")`,
		`elapsed > duration("10")`:    "column 11: duration takes a time with its unit",
		`ran("(")`:                    "column 5: error parsing regexp",
		`ran("a\.b")`:                 "backticks",
		`ran(last.command)`:           "column 1: ran takes one regular expression",
		`now().Hour() > 3`:            "use elapsed",
		`$env["cost"] > 1`:            "unknown name $env",
		`call.output == ""`:           "judged before it runs",
		`call.path == "é"||finishing`: "column 19: an agent that makes a call is not finishing",
	} {
		_, err := Compile(source)
		require.ErrorContains(t, err, want, source)
	}
	_, err := Rule{When: `call.tool == "bash"`, Stop: true}.Compile()
	require.ErrorContains(t, err, "only in a deny rule")
}

func TestTimesAreSecondsOrDurations(t *testing.T) {
	condition, err := Compile(`let limit = duration("10m"); elapsed > limit && elapsed > 600 && elapsed < duration("1h") / 2`)
	require.NoError(t, err)
	for elapsed, want := range map[float64]bool{600: false, 601: true, 1800: false} {
		holds, err := condition.Holds(after(transcript.Turn{At: time.Duration(elapsed) * time.Second}))
		require.NoError(t, err)
		require.Equal(t, want, holds)
	}
}

func TestMessages(t *testing.T) {
	rule, err := Rule{When: "true", Say: `{{calls}} calls, ${{ cost }}, {{ elapsed }} s, {{ "{{" }} {{ last.output }}`}.Compile()
	require.NoError(t, err)
	require.True(t, rule.Uses(OnCost...))
	calls := slices.Repeat([]transcript.Call{{Result: &transcript.Result{Output: "{{ calls }}\xff"}}}, 3)
	text, err := rule.Message.Render(after(transcript.Turn{Calls: calls, Charge: transcript.Charge{Cost: new(0.00412)}, At: 61234500 * time.Microsecond}))
	require.NoError(t, err)
	require.Equal(t, "3 calls, $0.0041, 61.23 s, {{ {{ calls }}\uFFFD", text)

	for say, want := range map[string]string{
		"é {{ turn }} {{ cals }}": "column 17: unknown name cals",
		"a {{ calls":              "column 3: {{ is never closed",
		"{{ last }}":              "last.command",
		"{{}}":                    "column 3",
	} {
		_, err := Rule{When: "true", Say: say}.Compile()
		require.ErrorContains(t, err, want, say)
	}
}

func TestVerifyPresetKnowsTestCommands(t *testing.T) {
	preset, err := PresetNamed("verify-before-finishing")
	require.NoError(t, err)
	rule, err := preset.Compile()
	require.NoError(t, err)
	for _, command := range []string{
		"go test ./...", "bin/rails test", "bundle exec rspec", "npm run test", "python -m pytest -q", "make check",
		"bash test.sh", "cd app && ./run_tests.sh", "ruby -Itest test/a_test.rb",
	} {
		require.Regexp(t, rule.Patterns[0], command)
	}
	for _, command := range []string{"cat test.sh", "cat ./test.sh", "ls test", "test -e x", "grep -r test ."} {
		require.NotRegexp(t, rule.Patterns[0], command)
	}
}
