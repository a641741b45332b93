package rules

import (
	"testing"

	"github.com/stretchr/testify/require"
)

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
		holds, err := condition.Holds(&Facts{Elapsed: elapsed})
		require.NoError(t, err)
		require.Equal(t, want, holds)
	}
}

func TestMessages(t *testing.T) {
	rule, err := Rule{When: "true", Say: `{{calls}} calls, ${{ cost }}, {{ elapsed }} s, {{ "{{" }} {{ last.output }}`}.Compile()
	require.NoError(t, err)
	require.True(t, rule.Uses(OnCost...))
	text, err := rule.Message.Render(&Facts{Calls: 3, Cost: 0.00412, Elapsed: 61.2345, Last: Call{Output: "{{ calls }}\xff"}})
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
