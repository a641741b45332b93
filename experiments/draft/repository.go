package draft

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Repository is a git repository on this machine.
type Repository struct{ Root string }

// RepositoryAround finds the repository that holds a folder.
func RepositoryAround(dir string) (Repository, error) {
	if !hostpath.IsDir(dir) {
		return Repository{}, badinput.Errorf("there is no folder %s; name a repository on this machine, after cloning it if need be", dir)
	}
	start, err := realPath(dir)
	if err != nil {
		return Repository{}, err
	}
	for dir = start; ; dir = filepath.Dir(dir) {
		if hostpath.ExistsOrIsLink(filepath.Join(dir, ".git")) {
			return Repository{dir}, nil
		}
		if dir == filepath.Dir(dir) {
			return Repository{}, badinput.Errorf("%s is not in a git repository; run this in the project that has the commits", start)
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

func (r Repository) git(ctx context.Context, args ...string) (string, error) {
	return filetree.Git(ctx, r.Root, "cannot read the repository "+r.Root, args...)
}

// Resolve returns the hash of a commit.
func (r Repository) Resolve(ctx context.Context, rev string) (string, error) {
	advice := fmt.Sprintf("%q is not a commit of %s; name one by its hash, branch or tag, as `git log --oneline` shows them", rev, r.Root)
	hash, err := filetree.Git(ctx, r.Root, advice, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", badinput.Errorf("%w", err)
	}
	if strings.HasPrefix(hash, "^") { // git accepts ^REV, meaning "not REV"
		return "", badinput.Errorf("%s", advice)
	}
	return strings.TrimSpace(hash), nil
}

// IsShallow reports whether the repository lacks its older commits.
func (r Repository) IsShallow(ctx context.Context) (bool, error) {
	out, err := r.git(ctx, "rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(out) == "true", err
}

// mergesBranches matches the subject of a merge that is not one pull request, and so may bring many changes.
var mergesBranches = regexp.MustCompile(`(?i)^merged? (?:branch|remote|tag|commit|\S+ (?:into|to|in)\b|\S+$)`)

// History lists the hashes of the changes up to tip and after since, which may be empty, newest first. A merged
// pull request is one change. For any other merge, the commits that it brought are listed in its place.
func (r Repository) History(ctx context.Context, tip, since string) (hashes []string, err error) {
	args := []string{"rev-list", "--date-order", "--no-commit-header", "--format=%H %P%x00%s", tip}
	if since != "" {
		args = append(args, "^"+since)
	}
	out, err := r.git(ctx, append(args, "--")...)
	wanted := map[string]bool{tip: true}
	for record := range strings.Lines(out) {
		header, subject, _ := strings.Cut(strings.TrimSpace(record), "\x00")
		ids := strings.Fields(header)
		if len(ids) < 2 || !wanted[ids[0]] {
			continue
		}
		followed := ids[1:]
		if len(followed) == 1 || !mergesBranches.MatchString(subject) {
			hashes, followed = append(hashes, ids[0]), followed[:1]
		}
		for _, parent := range followed {
			wanted[parent] = true
		}
	}
	return hashes, err
}

// tree holds the blob of every file of a commit, by path.
type tree struct {
	Repository
	hash  string
	blobs map[string]string
}

func (r Repository) tree(ctx context.Context, hash string) (tree, error) {
	t := tree{Repository: r, hash: hash, blobs: map[string]string{}}
	out, err := r.git(ctx, "ls-tree", "-r", "-z", hash)
	for record := range strings.SplitSeq(out, "\x00") {
		if header, path, ok := strings.Cut(record, "\t"); ok && !strings.HasPrefix(header, submoduleMode) && filepath.IsLocal(path) {
			t.blobs[path] = strings.Fields(header)[2] // MODE TYPE BLOB
		}
	}
	return t, err
}

func (t tree) has(path string) bool { return t.blobs[path] != "" }

// content gives a file's text, or nothing if there is none.
func (t tree) content(ctx context.Context, path string) (string, error) {
	return t.blob(ctx, t.blobs[path])
}

func (r Repository) blob(ctx context.Context, id string) (string, error) {
	if strings.Trim(id, "0") == "" { // as git lists the side on which a file is absent
		return "", nil
	}
	return r.git(ctx, "cat-file", "blob", id)
}

// contents gives the text of the files that match, by path.
func (t tree) contents(ctx context.Context, wanted func(path string) bool) (_ map[string]string, err error) {
	files := map[string]string{}
	for path := range t.blobs {
		if wanted(path) {
			if files[path], err = t.content(ctx, path); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
