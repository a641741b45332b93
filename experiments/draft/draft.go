// Package draft turns commits into tasks: the parent is the workspace, the tests are the checks, and the other changes
// are the solution. It runs nothing; package mining proves what it drafts.
package draft

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Task is a task that is not written yet, or is to be written again.
type Task struct {
	Name, Parent string
	Image        string
	UsualImage   string // for its language; empty if that is unknown

	Tags, Requires, Ignore, Restore, Setup []string
	Dependencies                           []Install
	Suite                                  string
	Tickets                                []*Ticket

	repository Repository
	checkFiles map[string]string // by path in checks/
}

// Ticket is one commit of a task.
type Ticket struct {
	Commit           *Commit
	Prompt, Solution string
	Note             string // a comment above the prompt, on where it came from
	Checks           []Check
}

// Dependencies says which commit's dependencies a task gets.
type Dependencies int

// The choices.
const (
	Own   Dependencies = iota
	Alike              // an older commit's, if they differ only in the minor versions of tools; only a proof can tell that they work
)

// New drafts a task with a ticket for each commit, oldest first. Each prompt is the commit's message as it stands.
func New(ctx context.Context, dependencies Dependencies, commits ...*Commit) (*Task, error) {
	first := commits[0]
	t := &Task{Name: TaskName(commits), Parent: first.parent, repository: first.Repository, checkFiles: map[string]string{}}
	changed := map[string]bool{}
	for _, c := range commits {
		for _, test := range c.tests {
			changed[test.path] = true
		}
	}
	for _, test := range first.testFiles() {
		t.Restore = append(t.Restore, flags.TestGlob(test))
	}
	for n, c := range commits {
		ticket := &Ticket{Commit: c, Prompt: tidyMessage(c.message)}
		t.Tickets = append(t.Tickets, ticket)
		projects, err := c.projects(ctx, pathsOf(kept(c.tests)), func(test string) bool { return !changed[test] })
		if err != nil {
			return nil, err
		}
		suffix, leftOut := "", func(string) bool { return false }
		if len(commits) > 1 { // The commits between the tickets are left out, and have most likely changed the docs too.
			suffix, leftOut = "-"+strconv.Itoa(n+1), isDocumentation
		}
		if ticket.Solution, err = c.patch(ctx, leftOut); err != nil {
			return nil, err
		}
		if err := t.addChecks(ctx, ticket, projects, suffix); err != nil {
			return nil, err
		}
		if n == 0 { // A later commit's dependencies could hold a release with an earlier ticket's solution.
			if err := t.addInstallation(ctx, projects, dependencies); err != nil {
				return nil, err
			}
		}
	}
	t.Restore, t.Requires, t.Ignore = sortedSet(t.Restore), sortedSet(t.Requires), sortedSet(t.Ignore)
	return t, nil
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func pathsOf(changes []change) []string {
	return lists.Map(changes, func(changed change) string { return changed.path })
}

func isDocumentation(file string) bool {
	return changelog.MatchString(file) || slices.Contains([]string{".md", ".rst", ".adoc", ".rdoc"}, path.Ext(file))
}

func (t *Task) addInstallation(ctx context.Context, projects []project, dependencies Dependencies) error {
	var suites []string
	for _, p := range projects {
		p.mayUseOlder = dependencies == Alike
		found, err := p.install(ctx, p)
		if err != nil {
			return err
		}
		for _, install := range found.dependencies { // the members of a workspace have the same ones
			if !slices.ContainsFunc(t.Dependencies, func(earlier Install) bool { return earlier.Run == install.Run }) {
				t.Dependencies = append(t.Dependencies, install)
			}
		}
		t.UsualImage = p.image
		t.Requires, t.Ignore, t.Setup = append(t.Requires, found.requires...), append(t.Ignore, found.ignore...), append(t.Setup, found.setup...)
		if suite := p.test(p).suite; suite != "" {
			suites = append(suites, in(p.dir, suite))
		}
	}
	t.Suite = and(suites...)
	return nil
}

const maxSlug = 40

var notInASlug = regexp.MustCompile(`[^a-z0-9]+`)

// TaskName is each commit's short hash, then the first words of the first subject.
func TaskName(commits []*Commit) string {
	name := strings.Join(lists.Map(commits, func(c *Commit) string { return Short(c.hash) }), "+")
	for _, part := range strings.Fields(notInASlug.ReplaceAllString(strings.ToLower(commits[0].Subject()), " ")) {
		if len(name)+len(part) >= maxSlug {
			break
		}
		name += "-" + part
	}
	return name
}

// TestCommands returns the commands that run the tests of a commit's projects. If no known
// runner there can report on each test, the error says why.
func (r Repository) TestCommands(ctx context.Context, hash string) (commands []string, err error) {
	const known = "nightlab knows go test, pytest, Minitest, RSpec, Vitest, Jest, Mocha, node --test, and cargo test for tests in tests/. " +
		"For another runner, draft a task with `nightlab init --from-commit REV` and fill in its check"
	t, err := r.tree(ctx, hash)
	if err != nil {
		return nil, err
	}
	tests := t.testFiles()
	if len(tests) == 0 {
		return nil, badinput.Errorf("%s has no test files, so nothing could check an agent's work; write tasks by hand, starting from `nightlab init`", r.Root)
	}
	projects, err := t.projects(ctx, tests, func(string) bool { return false })
	why := "no known runner takes files such as " + tests[0]
	for _, p := range projects {
		p.tests = slices.DeleteFunc(p.tests, func(test string) bool { return p.language == rust && !strings.HasPrefix(test, "./tests/") })
		found := p.test(p)
		for _, run := range found.runs {
			if run.whyNoReport == "" {
				commands = append(commands, in(p.dir, found.suite))
			} else {
				why = run.whyNoReport
			}
		}
	}
	if err == nil && len(commands) == 0 {
		err = badinput.Errorf("the tests of %s cannot be run one by one: %s.\n%s", r.Root, why, known)
	}
	return slices.Compact(commands), err
}
