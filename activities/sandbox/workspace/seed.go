package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// gitConfig lets the agent commit. It also has git judge files by time and size,
// so that the index stays valid in every copy of the workspace.
const gitConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	checkStat = minimal
	trustctime = false
[user]
	name = Developer
	email = developer@example.com
`

// seedOptions keep git from leaving extra files, or refusing odd names.
var seedOptions = []string{
	"-c", "core.logAllRefUpdates=false",
	"-c", "core.looseCompression=1",
	"-c", "core.protectNTFS=false",
	"-c", "core.fsync=none",
	"-c", "maintenance.auto=false",
	"-c", "gc.auto=0",
	"-c", "pack.writeReverseIndex=false",
}

// Seed returns the snapshot of a fresh workspace: the source's files as the one
// commit of a new git repository, with an empty home and /tmp.
func Seed(ctx context.Context, store *filetree.Store, source filetree.ID) (_ filetree.ID, err error) {
	scratch, err := os.MkdirTemp("", process.ScratchPrefix())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, filetree.RemoveAll(scratch)) }()
	dir := filepath.Join(scratch, workspaceName)
	folder := store.Checkout(dir, "")
	if err := folder.Create(source); err != nil {
		return "", err
	}
	if err := commitAll(ctx, dir); err != nil {
		return "", fmt.Errorf("make the workspace a git repository: %w", err)
	}
	return snapshot(store, map[string]*filetree.Checkout{workspaceName: folder}, "")
}

// commitAll leaves as few files in .git as it can, since every trial copies them.
func commitAll(ctx context.Context, dir string) error {
	gitDir := filepath.Join(dir, ".git")
	if err := git(ctx, dir, "init", "--quiet", "--template=", "--initial-branch=main"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(gitDir, "config"), []byte(gitConfig), 0o644); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"add", "--all", "--force"},
		{"commit", "--quiet", "--allow-empty", "--message=Initial commit"},
		{"repack", "-a", "-d", "-n", "-q", "--window=0"},
		{"pack-refs", "--all"},
	} {
		if err := git(ctx, dir, args...); err != nil {
			return err
		}
	}
	for _, unneeded := range []string{"COMMIT_EDITMSG", "objects/info", "refs/heads", "refs/tags"} {
		if err := os.RemoveAll(filepath.Join(gitDir, unneeded)); err != nil {
			return err
		}
	}
	return nil
}

func git(ctx context.Context, dir string, args ...string) error {
	date := filetree.Epoch.Format(time.RFC3339)
	cmd := exec.CommandContext(ctx, "git", slices.Concat(seedOptions, args)...)
	cmd.Dir = dir
	// With no HOME, git finds none of the user's settings.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date,
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], errors.Join(ctx.Err(), err), out)
	}
	return nil
}
