package lemans

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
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

// usualCommands are tried in order, where a bench names no command.
var usualCommands = []struct{ file, command string }{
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

// testsFolder gives tests/ without its gates and the given files.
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
		t.keep(fileErrorf(t.dir, 0, "the task has no hidden tests; add %s, or files in tests/", rubyTest))
	}
	return files
}

// gateTests is empty for a ticket with no gate.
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
		Rewards: []string{reward}, ByExitCode: true, Credit: credit, Gate: tasks.Gate{AboveZero: true},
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
	for _, usual := range usualCommands {
		if files.find(usual.file) != "" {
			return usual.command
		}
	}
	t.keep(fileErrorf(t.dir, 0, "nothing would run the tests of ticket %d; add %s, %s or %s to them, or set verifier.command", ticket, verifyScript, rubyTest, shellTest))
	return ""
}
