package lemans

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// rubyRun is a folder with tests/, app/ and logs/, as a verification has them.
type rubyRun struct {
	t   *testing.T
	dir string
}

func newRubyRun(t *testing.T) rubyRun {
	t.Helper()
	t.Parallel()
	if _, err := exec.LookPath("ruby"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	r := rubyRun{t, t.TempDir()}
	r.write("tests/eport-lemans.rb", reporterLoader)
	r.write("tests/lemans_minitest_reporter.rb", reporter)
	r.write("logs/keep", "")
	return r
}

func (r rubyRun) write(name, text string) { write(r.t, files{filepath.Join(r.dir, name): text}) }

func (r rubyRun) exits(code int, file, text string) string {
	r.t.Helper()
	r.write(file, text)
	command := exec.Command("ruby", "-report-lemans", file)
	command.Dir = r.dir
	command.Env = append(os.Environ(), "RUBYOPT=-I"+r.dir+"/tests", "TESTS="+r.dir+"/tests", "LOGS="+r.dir+"/logs")
	output, _ := command.CombinedOutput()
	require.Equal(r.t, code, command.ProcessState.ExitCode(), "%s", output)
	return string(output)
}

func (r rubyRun) recorded(want string) {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, "logs/checks.json"))
	require.NoError(r.t, err)
	require.JSONEq(r.t, want, string(text))
}

func suite(name, body string) string {
	return "require 'minitest/autorun'\nclass " + name + " < Minitest::Test\ninclude LemansReport::Assertions\n" + body + "\nend\n"
}

func TestOptionalTestsCostOnlyTheirPointsAndRunsMerge(t *testing.T) {
	r := newRubyRun(t)
	r.exits(0, "tests/a.rb", "LemansReport.base_credit = 0.6\n"+suite("A", `
def test_required; end
def test_fast; allow_failure(points: 3) { assert true }; end
def test_tidy; allow_failure { flunk "untidy" }; raise "not reached"; end`))
	r.exits(0, "tests/b.rb", suite("B", "parallelize_me!\ndef test_free; allow_failure(points: 0) {}; end"))
	r.recorded(`{
		"checks": {"A#test_fast": "pass", "A#test_required": "pass", "A#test_tidy": "fail (allowed)", "B#test_free": "pass"},
		"failures": [], "allowed_failures": {"A#test_tidy": "untidy"},
		"grading": {"base_credit": 0.6, "points": {"A#test_fast": 3, "A#test_tidy": 1, "B#test_free": 0}}}`)
}

func TestAllElseInAnOptionalTestIsFatal(t *testing.T) {
	for status, body := range map[string]string{
		"error": "def test_it; allow_failure {}; allow_failure {}; end",
		"skip":  "def test_it; allow_failure { skip }; end",
		"fail":  "def test_it; allow_failure { flunk }; end\ndef teardown; flunk; end",
	} {
		t.Run(status, func(t *testing.T) {
			r := newRubyRun(t)
			r.exits(1, "tests/a.rb", suite("A", body))
			r.recorded(`{"checks": {"A#test_it": "` + status + `"}, "failures": ["A#test_it"], "allowed_failures": {}, "grading": {"points": {"A#test_it": 1}}}`)
		})
	}
}

func TestTheApplicationsOwnTestsAreLeftAlone(t *testing.T) {
	r := newRubyRun(t)
	r.write("tests/minitest/other_plugin.rb", `module Minitest; def self.plugin_other_init(_); puts "other plug-in"; end; end`)
	output := r.exits(0, "tests-of-app/a.rb", "abort 'loaded early' if defined?(Minitest) || defined?(JSON)\n"+suite("A", "def test_it; skip; end"))
	require.Contains(t, output, "other plug-in")
	require.Contains(t, output, "1 runs")
	require.NoFileExists(t, filepath.Join(r.dir, "logs/checks.json"))
}

func TestAMinitestThatCannotFailIsRefused(t *testing.T) {
	for name, patch := range map[string]string{
		"assert":    "module Minitest::Assertions; def assert(*); true; end; end",
		"one class": "class A; def assert_equal(*); true; end; end",
		"capture":   "class Minitest::Test; def capture_exceptions; yield; rescue Exception; end; end",
		"late":      "class A; def setup; Minitest::Assertions.define_method(:assert_equal) { |*| true }; end; end",
	} {
		t.Run(name, func(t *testing.T) {
			output := newRubyRun(t).exits(1, "tests/a.rb", suite("A", "def test_it; assert_equal 1, 2; end")+patch)
			require.Contains(t, output, "Minitest was patched so that tests cannot fail")
		})
	}
}
