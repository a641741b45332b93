package draft

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Modes in git's listings.
const (
	deletedMode    = "000000"
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

// change is a file as a commit leaves it.
type change struct{ path, mode, blob string }

// commit is a commit of a local repository, compared with its first parent.
type commit struct {
	root, hash, parent, message string
	merge                       bool

	tests, rest, submodules []change
	blobs                   map[string]string // of every file after the commit, by path
}

func readCommit(ctx context.Context, from, rev string) (*commit, error) {
	root, err := repositoryAround(from)
	if err != nil {
		return nil, err
	}
	advice := fmt.Sprintf("%q is not a commit of %s; name one by its hash, branch or tag, as `git log --oneline` shows them", rev, root)
	hash, err := filetree.Git(ctx, root, advice, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return nil, badinput.Errorf("%w", err)
	}
	c := &commit{root: root, hash: strings.TrimSpace(hash), blobs: map[string]string{}}
	if strings.HasPrefix(c.hash, "^") { // git accepts ^REV, meaning "not REV"
		return nil, badinput.Errorf("%s", advice)
	}
	for _, read := range []func(context.Context) error{c.readHeader, c.readChanges, c.readTree} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func repositoryAround(dir string) (string, error) {
	start, err := realPath(dir)
	if err != nil {
		return "", err
	}
	for dir = start; ; dir = filepath.Dir(dir) {
		if hostpath.ExistsOrIsLink(filepath.Join(dir, ".git")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", badinput.Errorf("%s is not in a git repository; run this in the project that has the commit", start)
		}
	}
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (c *commit) short() string { return c.hash[:7] }

func (c *commit) git(ctx context.Context, args ...string) (string, error) {
	return filetree.Git(ctx, c.root, "cannot read commit "+c.short(), args...)
}

func (c *commit) readHeader(ctx context.Context) error {
	out, err := c.git(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--encoding=UTF-8", "--format=%P%x00%B", c.hash, "--")
	if err != nil {
		return err
	}
	header, message, _ := strings.Cut(out, "\x00")
	parents := strings.Fields(header)
	if len(parents) == 0 {
		return badinput.Errorf("commit %s has no parent to start from; name a later commit, or run `git fetch --unshallow` if this is a shallow clone", c.short())
	}
	c.parent, c.merge, c.message = parents[0], len(parents) > 1, message
	return nil
}

func (c *commit) readChanges(ctx context.Context) error {
	out, err := c.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", c.parent, c.hash, "--")
	if err != nil {
		return err
	}
	for records := strings.Split(out, "\x00"); len(records) >= 2; records = records[2:] {
		fields := strings.Fields(records[0]) // :OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS
		changed := change{path: records[1], mode: fields[1], blob: fields[3]}
		switch {
		case !filepath.IsLocal(changed.path):
			return badinput.Errorf("commit %s holds the unsafe path %q; name another commit", c.short(), changed.path)
		case changed.mode == submoduleMode || fields[0] == ":"+submoduleMode:
			c.submodules = append(c.submodules, changed)
		case flags.IsTest(changed.path):
			c.tests = append(c.tests, changed)
		default:
			c.rest = append(c.rest, changed)
		}
	}
	switch {
	case len(c.keptTests()) == 0:
		return badinput.Errorf("commit %s adds or changes no test file, so nothing could check the work; name a commit that changes both code and tests", c.short())
	case len(c.rest) == 0:
		return badinput.Errorf("commit %s changes only tests, so there is no work to ask for; name a commit that changes both code and tests", c.short())
	}
	return nil
}

func (c *commit) readTree(ctx context.Context) error {
	out, err := c.git(ctx, "ls-tree", "-r", "-z", c.hash)
	for record := range strings.SplitSeq(out, "\x00") {
		if header, path, ok := strings.Cut(record, "\t"); ok {
			c.blobs[path] = strings.Fields(header)[2] // MODE TYPE BLOB
		}
	}
	return err
}

// keptTests leaves out the tests that the commit deletes.
func (c *commit) keptTests() []change {
	return lists.Filter(c.tests, func(test change) bool { return test.mode != deletedMode })
}

func (c *commit) has(path string) bool { return c.blobs[path] != "" }

// content gives a file as the commit leaves it, or nothing if there is none.
func (c *commit) content(ctx context.Context, path string) (string, error) {
	if !c.has(path) {
		return "", nil
	}
	return c.git(ctx, "cat-file", "blob", c.blobs[path])
}

// solution is a patch of everything but the tests.
func (c *commit) solution(ctx context.Context) (string, error) {
	args := []string{"diff-tree", "--patch", "--binary", "--find-renames", "--ignore-submodules=all", c.parent, c.hash, "--"}
	for _, test := range c.tests {
		args = append(args, ":(exclude,literal)"+test.path)
	}
	patch, err := c.git(ctx, args...)
	if len(patch) > tasks.MaxSolutionBytes {
		return "", badinput.Errorf("the solution in commit %s is over the limit of %d MiB; name a smaller commit", c.short(), tasks.MaxSolutionBytes>>20)
	}
	return patch, err
}
