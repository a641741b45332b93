package draft

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/fairness"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Modes in git's listings.
const (
	deletedMode    = "000000"
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

// testData matches what tests read, outside any folder of tests. An agent could not know its contents.
var testData = regexp.MustCompile(`(^|/)(fixtures?|__fixtures__|__mocks__|test[-_]data|snapshots)/`)

// change is a file as a commit leaves it.
type change struct{ path, mode, blob, oldBlob string }

// Commit is a commit, compared with its first parent.
type Commit struct {
	tree
	parent, message string
	merge           bool

	tests, rest, submodules []change
}

// UnfitError says why a commit cannot be a task at all.
type UnfitError struct{ Commit, Why string }

func (e *UnfitError) Error() string { return "commit " + Short(e.Commit) + " " + e.Why }

// Short abbreviates a hash.
func Short(hash string) string { return hash[:7] }

func (c *Commit) unfit(format string, args ...any) error {
	return badinput.Errorf("%w", &UnfitError{Commit: c.hash, Why: fmt.Sprintf(format, args...)})
}

// Commit reads a commit. If that does not change both tests and other files, the error is an *UnfitError.
func (r Repository) Commit(ctx context.Context, rev string) (*Commit, error) {
	hash, err := r.Resolve(ctx, rev)
	if err != nil {
		return nil, err
	}
	c := &Commit{tree: tree{Repository: r, hash: hash}}
	if err := c.readHeader(ctx); err != nil {
		return nil, err
	}
	if err := c.readChanges(ctx); err != nil {
		return nil, err
	}
	c.tree, err = r.tree(ctx, hash)
	return c, err
}

// Hash is the commit's full hash.
func (c *Commit) Hash() string { return c.hash }

// Subject is the first line of the message, or of a merged pull request's title.
func (c *Commit) Subject() string {
	subject, _, _ := strings.Cut(tidyMessage(c.message), "\n")
	return subject
}

func (c *Commit) readHeader(ctx context.Context) error {
	out, err := c.git(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--encoding=UTF-8", "--format=%P%x00%B", c.hash, "--")
	if err != nil {
		return err
	}
	header, message, _ := strings.Cut(out, "\x00")
	parents := strings.Fields(header)
	if len(parents) == 0 {
		return c.unfit("has no parent to start from; name a later commit, or run `git fetch --unshallow` if this is a shallow clone")
	}
	c.parent, c.merge, c.message = parents[0], len(parents) > 1, message
	return nil
}

func (c *Commit) readChanges(ctx context.Context) error {
	out, err := c.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", c.parent, c.hash, "--")
	if err != nil {
		return err
	}
	for records := strings.Split(out, "\x00"); len(records) >= 2; records = records[2:] {
		fields := strings.Fields(records[0]) // :OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS
		changed := change{path: records[1], mode: fields[1], oldBlob: fields[2], blob: fields[3]}
		switch {
		case !filepath.IsLocal(changed.path):
			return c.unfit("holds the unsafe path %q; name another commit", changed.path)
		case changed.mode == submoduleMode || fields[0] == ":"+submoduleMode:
			c.submodules = append(c.submodules, changed)
		case flags.IsTest(changed.path) || testData.MatchString(changed.path):
			c.tests = append(c.tests, changed)
		default:
			c.rest = append(c.rest, changed)
		}
	}
	switch {
	case len(kept(c.tests)) == 0:
		return c.unfit("adds or changes no test file, so nothing could check the work; name a commit that changes both code and tests")
	case len(c.rest) == 0:
		return c.unfit("changes only tests, so there is no work to ask for; name a commit that changes both code and tests")
	}
	return nil
}

// kept leaves out the files that were deleted.
func kept(changes []change) []change {
	return lists.Filter(changes, func(changed change) bool { return changed.mode != deletedMode })
}

// CodeFiles lists the source files that the commit changes, apart from tests.
func (c *Commit) CodeFiles() []string {
	return lists.Filter(lists.Map(c.rest, func(changed change) string { return changed.path }), fairness.IsCode)
}

// CodeChange returns a digest of the lines of code that the commit adds and removes, and their number.
func (c *Commit) CodeChange(ctx context.Context) (sum string, count int, err error) {
	patch, err := c.diff(ctx, c.CodeFiles())
	var changed []string
	for line := range strings.Lines(patch) {
		if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			changed = append(changed, line)
		}
	}
	return digest.Of(changed)[:8], len(changed), err
}

// Show returns the message, the change to the tests and the change to the code, for a model to read.
func (c *Commit) Show(ctx context.Context) (string, error) {
	message, messageErr := c.fullMessage(ctx)
	tests, testsErr := c.diff(ctx, pathsOf(c.tests))
	code, codeErr := c.diff(ctx, lists.Filter(pathsOf(c.rest), func(file string) bool { return fairness.IsCode(file) || isDocumentation(file) }))
	return "# Message\n\n" + message + "\n\n# Tests\n\n" + tests + "\n# Code\n\n" + code, cmp.Or(messageErr, testsErr, codeErr)
}

func (c *Commit) diff(ctx context.Context, files []string) (string, error) {
	literal := lists.Map(files[:min(len(files), maxFilesShown)], func(file string) string { return ":(literal)" + file })
	return c.git(ctx, append([]string{"diff-tree", "--patch", "--find-renames", c.parent, c.hash, "--"}, literal...)...)
}

// More would not fit on a command line.
const maxFilesShown = 1000

// BuildsOn reports whether two commits change some of the same code.
func (c *Commit) BuildsOn(earlier *Commit) bool {
	return slices.ContainsFunc(c.CodeFiles(), func(file string) bool { return slices.Contains(earlier.CodeFiles(), file) })
}

// files reads both sides of some changes.
func (c *Commit) files(ctx context.Context, changes []change) (files []fairness.File, err error) {
	for _, changed := range changes {
		file := fairness.File{Path: changed.path}
		if file.Before, err = c.blob(ctx, changed.oldBlob); err == nil {
			file.After, err = c.blob(ctx, changed.blob)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// patch is a patch of everything but the tests, and the files for which leftOut holds.
func (c *Commit) patch(ctx context.Context, leftOut func(path string) bool) (string, error) {
	args := []string{"diff-tree", "--patch", "--binary", "--find-renames", "--ignore-submodules=all", c.parent, c.hash, "--"}
	for _, changed := range slices.Concat(c.tests, lists.Filter(c.rest, func(changed change) bool { return leftOut(changed.path) })) {
		args = append(args, ":(exclude,literal)"+changed.path)
	}
	patch, err := c.git(ctx, args...)
	if len(patch) > tasks.MaxSolutionBytes {
		return "", c.unfit("has a solution over the limit of %d MiB; name a smaller commit", tasks.MaxSolutionBytes>>20)
	}
	return patch, err
}
