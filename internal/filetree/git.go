package filetree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Modes in git's listings.
const (
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

// These would point git at another repository, as they do inside a hook.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
}

// gitCommand works on the repository at dir, never on one above it. It keeps
// the user's settings, which say how to reach their remotes.
func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	cmd.Env = append(cmd.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1")
	cmd.WaitDelay = time.Second
	return cmd
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := gitCommand(ctx, dir, args...).Output()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.As(err, &exit):
		return "", &gitError{fmt.Sprintf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))}
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("install git: %w", err)
	}
	return string(out), err
}

// Git runs git on the repository whose top folder is dir, and gives its output.
// If git refuses, the error starts with the advice.
func Git(ctx context.Context, dir, advice string, args ...string) (string, error) {
	out, err := git(ctx, dir, args...)
	return out, explain(err, advice)
}

// gitError means that git ran and refused.
type gitError struct{ message string }

func (e *gitError) Error() string { return e.message }

// explain puts advice before a refusal by git, and leaves other errors alone.
func explain(err error, advice string) error {
	if _, refused := errors.AsType[*gitError](err); refused {
		return fmt.Errorf("%s (%w)", advice, err)
	}
	return err
}

// gitRow is a record of the form "FIELD FIELD ...\tPATH\0".
type gitRow struct {
	fields []string
	path   string
}

func gitRows(ctx context.Context, dir string, args ...string) ([]gitRow, error) {
	out, err := git(ctx, dir, args...)
	var rows []gitRow
	for record := range strings.SplitSeq(out, "\x00") {
		if fields, path, ok := strings.Cut(record, "\t"); ok {
			rows = append(rows, gitRow{strings.Fields(fields), path})
		}
	}
	return rows, explain(err, "cannot list the files of the repository "+dir)
}

func isRepository(dir string) bool { return hostpath.ExistsOrIsLink(filepath.Join(dir, ".git")) }

func requireCheckedOut(root, submodule string) error {
	if isRepository(filepath.Join(root, submodule)) {
		return nil
	}
	return fmt.Errorf("submodule %q is not checked out: use a local clone, and run `git submodule update --init --recursive` in it", submodule)
}

var (
	// As in git, a colon before any slash means a URL or host:path.
	remoteAddress = regexp.MustCompile(`^[^/]+:`)
	// These can be fetched by name, without their history.
	fetchableRev = regexp.MustCompile(`^(HEAD|[0-9a-f]{40})$`)
)

func importCommit(ctx context.Context, b *Batch, source Source) (ID, error) {
	rev := cmp.Or(source.Rev, "HEAD")
	local := strings.TrimPrefix(source.Git, "file://")
	if remoteAddress.MatchString(local) {
		return importRemote(ctx, b, source.Git, rev)
	}
	root, err := existingFolder(local)
	if err != nil {
		return "", err
	}
	if _, err := git(ctx, root, "rev-parse", "--git-dir"); err != nil {
		return "", explain(err, local+" is not a git repository: name a repository's top folder")
	}
	excluded, err := exclusionsIn(root, source.Exclude)
	if err != nil {
		return "", err
	}
	return (&commitReader{batch: b, root: root, excluded: excluded}).read(ctx, rev)
}

func importRemote(ctx context.Context, b *Batch, url, rev string) (id ID, err error) {
	root, err := os.MkdirTemp(b.store.tmp, process.ScratchPrefix())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	steps := [][]string{{"clone", "--quiet", "--bare", "--", url, "."}}
	if fetchableRev.MatchString(rev) {
		steps = [][]string{{"init", "--quiet", "--bare"}, {"fetch", "--quiet", "--depth=1", "--", url, rev}}
		rev = "FETCH_HEAD"
	}
	for _, args := range steps {
		if _, err := git(ctx, root, args...); err != nil {
			return "", explain(err, "cannot fetch the repository: check its address, the rev and your access")
		}
	}
	return (&commitReader{batch: b, root: root}).read(ctx, rev)
}

// commitReader copies blobs out of git, untouched by attributes and filters.
type commitReader struct {
	batch    *Batch
	root     string
	excluded exclusions
	limits   SizeCheck
	files    []Entry // named by their whole paths
}

func (c *commitReader) read(ctx context.Context, rev string) (ID, error) {
	advice := fmt.Sprintf("unknown rev %q: name a commit, branch or tag that the repository has", rev)
	if err := c.add(ctx, "", rev, advice); err != nil {
		return "", err
	}
	slices.SortFunc(c.files, byName)
	return c.nest(c.files, "")
}

// add reads a commit of the repository at prefix.
func (c *commitReader) add(ctx context.Context, prefix, rev, advice string) error {
	dir := filepath.Join(c.root, prefix)
	commit, err := git(ctx, dir, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return explain(err, advice)
	}
	rows, err := gitRows(ctx, dir, "ls-tree", "-r", "-z", "--full-tree", strings.TrimSpace(commit))
	if err != nil {
		return err
	}
	var blobs []gitRow
	for _, row := range rows {
		row.path = join(prefix, row.path)
		switch {
		case c.excluded.covers(row.path):
		case row.fields[0] == submoduleMode:
			if err := requireCheckedOut(c.root, row.path); err != nil {
				return err
			}
			advice := fmt.Sprintf("submodule %q lacks commit %s: run `git fetch` in it", row.path, row.fields[2])
			if err := c.add(ctx, row.path, row.fields[2], advice); err != nil {
				return err
			}
		default:
			blobs = append(blobs, row)
		}
	}
	return c.addBlobs(ctx, dir, blobs)
}

func (c *commitReader) addBlobs(ctx context.Context, dir string, blobs []gitRow) error {
	var requests strings.Builder
	for _, blob := range blobs {
		requests.WriteString(blob.fields[2] + "\n")
	}
	cmd := gitCommand(ctx, dir, "cat-file", "--batch=%(objectsize)", "--buffer")
	cmd.Stdin = strings.NewReader(requests.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	replies := bufio.NewReader(pipe)
	for _, blob := range blobs {
		if err := c.addBlob(replies, blob); err != nil {
			_, _ = pipe.Close(), cmd.Wait() // git fails too, because nobody reads it
			return cmp.Or(ctx.Err(), err)
		}
	}
	return cmd.Wait()
}

func (c *commitReader) addBlob(replies *bufio.Reader, blob gitRow) error {
	header, readErr := replies.ReadString('\n')
	size, parseErr := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
	if readErr != nil || parseErr != nil {
		return fmt.Errorf("git cannot read %q: run `git fsck` in the repository", blob.path)
	}
	err := c.limits.Add(blob.path, strings.Count(blob.path, "/")+1, size)
	if err != nil {
		return err
	}
	e := Entry{Name: blob.path, Kind: File}
	if blob.fields[0] == executableMode {
		e.Perm = 0o755
	}
	if blob.fields[0] == linkMode && size < unix.PathMax {
		target := make([]byte, size)
		_, err = io.ReadFull(replies, target)
		e.Kind, e.Ref = Link, string(target)
	} else {
		e.Ref, e.Size, err = c.batch.add(replies, size)
	}
	if err != nil {
		return err
	}
	c.files = append(c.files, normalised(e))
	_, err = replies.Discard(len("\n"))
	return err
}

// nest stores the folder that holds files, which are sorted and all start with prefix.
func (c *commitReader) nest(files []Entry, prefix string) (ID, error) {
	var entries []Entry
	for len(files) > 0 {
		e, taken := files[0], 1
		name, _, nested := strings.Cut(e.Name[len(prefix):], "/")
		if !ValidName(name) {
			return "", fmt.Errorf("the commit holds the unsafe path %q", e.Name)
		}
		if nested {
			inner := prefix + name + "/"
			for taken < len(files) && strings.HasPrefix(files[taken].Name, inner) {
				taken++
			}
			id, err := c.nest(files[:taken], inner)
			if err != nil {
				return "", err
			}
			e = Root(name, id)
		}
		e.Name = name
		entries, files = append(entries, e), files[taken:]
	}
	return c.batch.Folder(entries)
}
