package lemans

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	testsDir     = "/tests"
	verifyScript = "verify"
	rubyTest     = "verification_test.rb"
	shellTest    = "test.sh"
)

var (
	//go:embed ruby/eport-lemans.rb
	reporterLoader string
	//go:embed ruby/lemans_minitest_reporter.rb
	reporter string
)

// defaultCommands are tried in order if the bench names no command.
var defaultCommands = []struct{ file, command string }{
	{verifyScript, testsDir + "/" + verifyScript},
	{rubyTest, "ruby -report-lemans " + testsDir + "/" + rubyTest},
	{shellTest, "bash " + testsDir + "/" + shellTest},
}

// testFiles is what goes in testsDir. Later files win.
type testFiles []tasks.Placement

func (f *testFiles) addFolder(dir string, except ...string) {
	if hostpath.IsDir(dir) {
		*f = append(*f, tasks.Placement{At: testsDir, From: dir, Except: except})
	}
}

func (f *testFiles) addFile(name, file string) {
	if hostpath.IsFile(file) {
		*f = append(*f, tasks.Placement{At: path.Join(testsDir, name), From: file, Executable: name == verifyScript})
	}
}

// find gives the file that ends up in testsDir under a name, or else is empty.
func (f testFiles) find(name string) string {
	for _, files := range slices.Backward(f) {
		if files.At == path.Join(testsDir, name) {
			return files.From
		}
		if file := filepath.Join(files.From, name); hostpath.IsFile(file) && !slices.Contains(files.Except, file) {
			return file
		}
	}
	return ""
}

// testsFolder returns tests/, without the given files and the numbered tests of earlier tickets.
func (t *taskReader) testsFolder(without ...string) (files testFiles) {
	var except []string
	for _, name := range t.names("tests") {
		if gateFile.MatchString(name) || slices.Contains(without, name) {
			except = append(except, t.in("tests", name))
		}
	}
	if len(except) < len(t.names("tests")) {
		files.addFolder(t.in("tests"), except...)
	}
	return files
}

func (t *taskReader) finalTests() testFiles {
	files := t.testsFolder()
	if files.addFile(rubyTest, t.in(rubyTest)); len(files) == 0 {
		t.Record(configfile.Errorf(t.dir, 0, "the task has no hidden tests; add %s, or files in tests/", rubyTest))
	}
	return files
}

// gateTests returns the tests that a ticket before the last must pass, if it has any.
func (t *taskReader) gateTests(ticket int) testFiles {
	var own testFiles
	own.addFolder(t.in("tests" + suffix(ticket)))
	for _, folder := range []string{"tests", "."} {
		own.addFile(rubyTest, t.in(folder, "verification_test"+suffix(ticket)+".rb"))
		own.addFile(verifyScript, t.in(folder, verifyScript+suffix(ticket)))
	}
	if len(own) == 0 {
		return nil
	}
	return append(t.testsFolder(rubyTest, verifyScript, shellTest), own...)
}

func (t *taskReader) verifierOf(ticket, tickets int) *tasks.Verifier {
	own := t.finalTests()
	if ticket < tickets {
		own = t.gateTests(ticket)
	}
	if len(own) == 0 {
		return nil
	}
	settings := t.settings.verifier
	var files testFiles
	files.addFolder(settings.shared)
	files = append(files, own...)
	files.addFile(verifyScript, files.find(verifyScript)) // again, to make it executable
	reward, credit := path.Join(settings.logs, "reward.txt"), path.Join(settings.logs, "checks.json")
	return &tasks.Verifier{
		Step: tasks.Step{
			Name: "verifier", Folders: []string{testsDir, settings.logs}, Env: t.verifierVariables(), Timeout: settings.timeout,
			Files: append(slices.Clone(files),
				tasks.Placement{At: testsDir + "/eport-lemans.rb", Text: reporterLoader},
				tasks.Placement{At: testsDir + "/lemans_minitest_reporter.rb", Text: reporter}),
			Run: fmt.Sprintf(verifierScript, tasks.Quote(reward), tasks.Quote(credit), cmp.Or(settings.preverify, "true"), t.command(files, ticket)),
		},
		Before:  settings.setup.once("verifier.setup", settings.timeout),
		Rewards: []string{reward}, ByExitCode: true, Credit: credit, Gate: tasks.TicketGate{AboveZero: true},
	}
}

// Each command has lines of its own, since it may end in a comment.
const verifierScript = `rm -f %s %s
export RUBYOPT="${RUBYOPT:+$RUBYOPT }-I` + testsDir + `"
(
%s
) && (
%s
)`

func (t *taskReader) verifierVariables() []tasks.Variable {
	variables := []tasks.Variable{
		{Name: "WORKDIR", Value: t.settings.environment.workdir}, {Name: "TESTS", Value: testsDir}, {Name: "LOGS", Value: t.settings.verifier.logs},
	}
	if t.variant != "" {
		variables = append(variables, tasks.Variable{Name: "LEMANS_TASK_VARIANT", Value: t.variant})
	}
	return variables
}

func (t *taskReader) command(files testFiles, ticket int) string {
	if t.settings.verifier.command != "" {
		return t.settings.verifier.command
	}
	for _, candidate := range defaultCommands {
		if files.find(candidate.file) != "" {
			return candidate.command
		}
	}
	t.Record(configfile.Errorf(t.dir, 0, "nothing would run the tests of ticket %d; add %s, %s or %s to them, or set verifier.command", ticket, verifyScript, rubyTest, shellTest))
	return ""
}

// Each pattern captures the number of the ticket that a file belongs to.
var (
	gateFile     = regexp.MustCompile(`^(?:verification_test\.(\d+)\.rb|verify\.(\d+))$`)
	gateFolder   = regexp.MustCompile(`^tests\.(\d+)$`)
	solutionPart = regexp.MustCompile(`^(?:solution\.(\d+)|solution(?:[.+]` + variantName + `)?\.(\d+)\.patch|solve\.(\d+)(?:\.sh)?)$`)
)

// checkNumbers refuses numbered files that no ticket would use.
func (t *taskReader) checkNumbers(tickets int) {
	for _, kind := range []struct {
		folder  string
		pattern *regexp.Regexp
		last    int
	}{{".", gateFile, tickets - 1}, {"tests", gateFile, tickets - 1}, {".", gateFolder, tickets - 1}, {".", solutionPart, tickets}} {
		for _, name := range t.names(kind.folder) {
			if parts := kind.pattern.FindStringSubmatch(name); parts != nil {
				t.Record(checkNumber(t.in(kind.folder, name), strings.Join(parts[1:], ""), kind.last, tickets))
			}
		}
	}
}

func checkNumber(file, written string, last, tickets int) error {
	number, err := strconv.Atoi(written)
	switch {
	case tickets == 1:
		return configfile.Errorf(file, 0, `only a multi-step task has numbered files; drop the number, or write "multistep: true" in %s`, instructionFile)
	case err != nil || number < 1 || number > tickets || strconv.Itoa(number) != written:
		return configfile.Errorf(file, 0, "the task has no ticket %s; use a number from 1 to %d", written, last)
	case number > last:
		return configfile.Errorf(file, 0, "the last ticket's tests have no number; rename this to %s", strings.Replace(filepath.Base(file), "."+written, "", 1))
	}
	return nil
}

func suffix(ticket int) string { return "." + strconv.Itoa(ticket) }
