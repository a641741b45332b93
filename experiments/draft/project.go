package draft

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlab-dev/nightlab/experiments/flags"
)

var languages = []*language{golang, python, ruby, node, rust}

// language says how to recognise, install and test one kind of project.
type language struct {
	name  string
	image string // the usual Docker image
	// manifests mark a project's top folder, and list its dependencies.
	manifests []string
	// manifestOptional means that tests can run without a manifest.
	manifestOptional bool
	// runnable matches the paths of tests, but not of their helpers.
	runnable *regexp.Regexp
	// helpers are files that may load the test runner on the tests' behalf.
	helpers []string
	install func(context.Context, project) (installation, error)
	test    func(project) testPlan
}

// installation says how a project gets ready. Its commands run in the workspace's top folder.
type installation struct {
	requires     []string
	dependencies []Install
	setup        []string
	ignore       []string
}

// Install is a command that sees only the given files, so that tasks can share its result.
type Install struct {
	Run   string
	Files map[string]string // by path in the workspace
}

// testPlan says how a project's tests run. Its commands run in the project's folder.
type testPlan struct {
	runs  []testRun
	suite string // runs them all, with no report
}

// testRun is how one runner runs tests, and writes their results to the file "$report".
type testRun struct {
	changed string // runs the changed tests
	// others runs the rest: the paths in the array "others". It is empty if changed runs everything.
	others     string
	otherPaths []string
	// reporter names a file in reporters/ that the commands need in "$CHECKS".
	reporter string
	// whyNoReport is set if changed writes no report, so that only its exit code counts.
	whyNoReport string
}

const otherPaths = ` "${others[@]}"`

// onFiles is the testRun of a command that takes the paths of tests, and runs all if it gets none.
func onFiles(command string, changed, others []string) testRun {
	run := testRun{changed: withArgs(command, changed)}
	if len(changed) > 0 && len(others) > 0 {
		run.others, run.otherPaths = command+otherPaths, others
	}
	return run
}

// shellQuote makes text one word of a bash command, on one line.
func shellQuote(text string) string {
	// Quoting for bash fails only on NUL, which no path holds.
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash)
	return quoted
}

func withArgs(command string, arguments []string) string {
	for _, argument := range arguments {
		command += " " + shellQuote(argument)
	}
	return command
}

// project is a folder of the repository, with the tests that it can run.
type project struct {
	*language
	tree tree
	dir  string
	// Each is ./PATH within dir, so that none reads as an option.
	tests, others []string // those that the commit changes, and those that the task leaves alone

	mayUseOlder bool // an older commit's dependencies will do, if they are alike

	manifest   string // the text of its manifests
	testSource string // the text of its changed tests and their helpers
}

func (p project) has(name string) bool { return p.tree.has(path.Join(p.dir, name)) }

func (p project) content(ctx context.Context, name string) (string, error) {
	return p.tree.content(ctx, path.Join(p.dir, name))
}

// foldersOf lists the folders of some tests.
func foldersOf(tests []string) (folders []string) {
	for _, test := range tests {
		folders = append(folders, test[:strings.LastIndex(test, "/")])
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// read joins the text of those of the files that the project has.
func (p project) read(ctx context.Context, names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := p.content(ctx, name)
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

// fixtureFolder holds files that only look like tests or manifests.
var fixtureFolder = regexp.MustCompile(`(^|/)(testdata|fixtures?|__fixtures__|__snapshots__|node_modules|vendor)/`)

// projects finds the projects that have one of the changed tests or, if there are none, a changed fixture.
// Their other tests are those for which untouched holds.
func (t tree) projects(ctx context.Context, changed []string, untouched func(path string) bool) ([]project, error) {
	var tested, touched []project
	for _, test := range changed {
		for _, language := range languages {
			dir, found, runs := t.owner(language, test)
			if found {
				touched, _ = findOrAdd(touched, project{language: language, tree: t, dir: dir})
			}
			if runs {
				var p *project
				tested, p = findOrAdd(tested, project{language: language, tree: t, dir: dir})
				p.tests = append(p.tests, p.within(test))
			}
		}
	}
	if len(tested) == 0 && len(touched) == 1 { // among several, any choice would be a guess
		tested = touched
	}
	all := t.testFiles()
	for i := range tested {
		p := &tested[i]
		for _, test := range all {
			if dir, _, runs := t.owner(p.language, test); runs && dir == p.dir && untouched(test) {
				p.others = append(p.others, p.within(test))
			}
		}
		var err error
		if p.manifest, err = p.read(ctx, p.manifests); err != nil {
			return nil, err
		}
		if p.testSource, err = p.read(ctx, slices.Concat(p.tests[:min(len(p.tests), maxTestsRead)], p.helpers)); err != nil {
			return nil, err
		}
	}
	return tested, nil
}

// A few tests tell which runner they use.
const maxTestsRead = 10

func (t tree) testFiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.blobs)), func(file string) bool { return !flags.IsTest(file) })
}

// owner finds the folder of the project that a test belongs to, and says whether the language can run the test.
func (t tree) owner(l *language, test string) (dir string, found, runs bool) {
	outside := test
	if at := fixtureFolder.FindStringIndex(test); at != nil {
		outside = test[:at[1]-1]
	}
	dir, found = t.nearest(l.manifests, outside)
	return dir, found, (found || l.manifestOptional) && outside == test && l.runnable.MatchString(test)
}

func (p project) within(file string) string { return "./" + strings.TrimPrefix(file, p.dir+"/") }

// findOrAdd adds a project unless the list has it, and returns a pointer to the list's copy.
func findOrAdd(projects []project, wanted project) ([]project, *project) {
	i := slices.IndexFunc(projects, func(p project) bool { return p.language == wanted.language && p.dir == wanted.dir })
	if i < 0 {
		i, projects = len(projects), append(projects, wanted)
	}
	return projects, &projects[i]
}

// nearest finds the closest folder above file that has one of the names.
func (t tree) nearest(names []string, file string) (dir string, found bool) {
	for dir = path.Dir(file); ; dir = path.Dir(dir) {
		found = slices.ContainsFunc(names, func(name string) bool { return t.has(path.Join(dir, name)) })
		if found || dir == "." {
			return dir, found
		}
	}
}

// named gives the text of the repository's files that have one of the names, fixtures apart.
func (t tree) named(ctx context.Context, names ...string) (map[string]string, error) {
	return t.contents(ctx, func(file string) bool {
		return slices.Contains(names, path.Base(file)) && !fixtureFolder.MatchString(file)
	})
}

// in makes a command run in a folder, when it is started from the workspace's top folder.
func in(dir, command string) string {
	if dir == "." {
		return command
	}
	return "(cd " + shellQuote("./"+dir) + " && " + command + ")"
}

// and joins commands so that the first failure ends them.
func and(commands ...string) string { return strings.Join(commands, " &&\n") }
