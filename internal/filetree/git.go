package filetree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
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

func isRepository(dir string) bool { return hostpath.Taken(filepath.Join(dir, ".git")) }

func requireCheckedOut(root, submodule string) error {
	if isRepository(filepath.Join(root, submodule)) {
		return nil
	}
	return fmt.Errorf("submodule %q is not checked out: use a local clone, and run `git submodule update --init --recursive` in it", submodule)
}
