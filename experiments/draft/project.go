package draft

import (
	"context"
	_ "embed" // the templates
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var languages = []*language{golang, python, ruby, node, rust}

// language says how to recognise and test one kind of project.
type language struct {
	name string
	// manifests mark a project's top folder, and list its dependencies.
	manifests []string
	// manifestOptional means that tests can run without a manifest.
	manifestOptional bool
	// runnable matches the paths of tests, but not of their helpers.
	runnable *regexp.Regexp
	// helpers are files that may load the test runner on the tests' behalf.
	helpers  []string
	commands func(project) commands
}

// commands are run in a project's folder.
type commands struct {
	requires, setup []string
	checks          []testRun // run the changed tests
	suite           string    // runs them all
}

// testRun is a command that runs tests, and writes their results to the file "$report".
type testRun struct {
	command string
	// reporter names a file in reporters/ that the command needs in "$CHECKS".
	reporter string
	// whyNoReport is set if the command writes no report, so that only its exit code counts.
	whyNoReport string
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

// project is a folder of the repository, with the changed tests that it can run.
type project struct {
	*language
	commit *commit
	dir    string
	tests  []string // each as ./PATH within dir, so that none reads as an option

	manifest   string // the text of its manifests
	testSource string // the text of its changed tests and their helpers
}

func (p project) has(name string) bool { return p.commit.has(path.Join(p.dir, name)) }

// hasTestIn reports whether a folder directly holds a file that the language could run as a test.
func (p project) hasTestIn(folder string) bool {
	for file := range p.commit.blobs {
		if path.Dir(file) == path.Join(p.dir, folder) && p.runnable.MatchString(file) {
			return true
		}
	}
	return false
}

// folders lists the folders of the changed tests.
func (p project) folders() (folders []string) {
	for _, test := range p.tests {
		folders = append(folders, test[:strings.LastIndex(test, "/")])
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// read joins the text of those of the files that the project has.
func (p project) read(ctx context.Context, names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := p.commit.content(ctx, path.Join(p.dir, name))
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

// fixtureFolder holds files that only look like tests.
var fixtureFolder = regexp.MustCompile(`(^|/)(testdata|fixtures|__fixtures__)/`)

// projects finds the projects with a changed test or, if there are none, with a changed fixture.
func (c *commit) projects(ctx context.Context) ([]project, error) {
	var tested, touched []project
	for _, test := range c.keptTests() {
		owner := test.path
		if at := fixtureFolder.FindStringIndex(owner); at != nil {
			owner = owner[:at[1]-1]
		}
		for _, language := range languages {
			dir, found := c.nearest(language.manifests, owner)
			if found {
				touched, _ = findOrAdd(touched, project{language: language, commit: c, dir: dir})
			}
			if (found || language.manifestOptional) && owner == test.path && language.runnable.MatchString(test.path) {
				var p *project
				tested, p = findOrAdd(tested, project{language: language, commit: c, dir: dir})
				p.tests = append(p.tests, "./"+strings.TrimPrefix(test.path, dir+"/"))
			}
		}
	}
	if len(tested) == 0 && len(touched) == 1 { // among several, any choice would be a guess
		tested = touched
	}
	for i, p := range tested {
		var err error
		if tested[i].manifest, err = p.read(ctx, p.manifests); err != nil {
			return nil, err
		}
		if tested[i].testSource, err = p.read(ctx, slices.Concat(p.tests, p.helpers)); err != nil {
			return nil, err
		}
	}
	return tested, nil
}

// findOrAdd adds a project unless the list has it, and returns a pointer to the list's copy.
func findOrAdd(projects []project, wanted project) ([]project, *project) {
	i := slices.IndexFunc(projects, func(p project) bool { return p.language == wanted.language && p.dir == wanted.dir })
	if i < 0 {
		i, projects = len(projects), append(projects, wanted)
	}
	return projects, &projects[i]
}

// nearest finds the closest folder above file that has one of the names.
func (c *commit) nearest(names []string, file string) (dir string, found bool) {
	for dir = path.Dir(file); ; dir = path.Dir(dir) {
		found = slices.ContainsFunc(names, func(name string) bool { return c.has(path.Join(dir, name)) })
		if found || dir == "." {
			return dir, found
		}
	}
}

// fromTop makes one of the project's commands run from the workspace's top folder.
func (p project) fromTop(command string) string {
	if p.dir == "." {
		return command
	}
	return "(cd " + shellQuote("./"+p.dir) + " && " + command + ")"
}
