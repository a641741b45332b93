package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// mirror keeps a host folder in sync with a container's, so that code that reads
// a workspace need not know where its commands ran.
type mirror struct {
	box          *Sandbox
	host, inside string
	known        *node // the container's files, as the host has them
	broken       error // set once a failed sync may have left the host's files different from known
}

func newMirror(box *Sandbox, host, inside string) *mirror {
	return &mirror{box: box, host: host, inside: inside, known: emptyFolder()}
}

// covered lists the paths in the folder that other volumes are mounted on.
func (m *mirror) covered() (names []string) {
	for _, mount := range m.box.state.mounts {
		if name, ok := strings.CutPrefix(mount.Target, m.inside+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// push copies the host's folder into the container's empty one.
func (m *mirror) push(ctx context.Context, user owner) error {
	entries, err := os.ReadDir(m.host)
	if err != nil || len(entries) == 0 {
		return err
	}
	files := archive{dir: m.host, owner: user, omit: func(name string, _ bool) bool { return slices.Contains(m.covered(), name) }}
	if err = m.box.engine.upload(ctx, m.box.control.id, m.inside, files); err == nil {
		m.known, err = m.list(ctx, nil)
	}
	if err != nil {
		return fmt.Errorf("copy %s into the container: %w", m.inside, err)
	}
	return nil
}

// pull brings back what changed. With a skip, processes may be running, so files
// may vanish as they are read; without one, the copy is exact or fails.
func (m *mirror) pull(ctx context.Context, skip filetree.Skip) error {
	if m.broken == nil {
		if err := m.sync(ctx, skip); err != nil {
			m.broken = fmt.Errorf("copy %s out of the container: %w", m.inside, m.box.endedOr(err))
		}
	}
	return m.broken
}

func (m *mirror) sync(ctx context.Context, skip filetree.Skip) (err error) {
	now, err := m.list(ctx, skip)
	if err != nil {
		return err
	}
	u, err := openUpdate(m.host, skip)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, u.dir.Close()) }()
	if err := u.prepare("", m.known, now); err != nil {
		return err
	}
	if len(u.wanted) > 0 {
		if err := m.run(ctx, skip, "xargs -0 tar -cf -", nil, u.names(), u.receive); err != nil {
			return err
		}
	}
	m.known = now
	return u.finish()
}

// Each folder that find is told to pass over lengthens its command line.
const maxPruned = 200

func (m *mirror) list(ctx context.Context, skip filetree.Skip) (listed *node, err error) {
	mark := rand.Text()
	var skipped []string
	if skip != nil {
		skipped = skippedFolders(m.known, "", skip)
	}
	args := slices.Concat([]string{statFormat + mark},
		anyOf(m.covered()), []string{"-prune", "-o"},
		anyOf(skipped[:min(len(skipped), maxPruned)]), []string{"-prune", "-print0", "-o", "-print0"})
	const script = `set -o pipefail; find . "${@:2}" | xargs -0 stat -c "$1"`
	err = m.run(ctx, skip, script, args, nil, func(output io.Reader) (err error) {
		listed, err = readListing(output, mark)
		return err
	})
	return listed, err
}

var globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// anyOf gives a find expression that matches any of the names.
func anyOf(names []string) []string {
	test := []string{"(", "-path", "none"} // every real path begins with a dot
	for _, name := range names {
		test = append(test, "-o", "-path", "./"+globEscapes.Replace(name))
	}
	return append(test, ")")
}

func skippedFolders(folder *node, at string, skip filetree.Skip) (names []string) {
	for base, child := range folder.children {
		if child.kind != filetree.Folder {
			continue
		}
		if name := path.Join(at, base); skip(name, true) {
			names = append(names, name)
		} else {
			names = append(names, skippedFolders(child, name, skip)...)
		}
	}
	return names
}

// How find and xargs end when a file has vanished.
const (
	exitFindFailed  = 1
	exitXargsFailed = 123
)

func (m *mirror) run(ctx context.Context, skip filetree.Skip, script string, args []string, input io.Reader, read func(io.Reader) error) error {
	code, err := m.box.engine.run(ctx, m.box.control.id, asRoot(m.inside, script, args...), input, read)
	if err != nil || code == 0 || skip != nil && (code == exitFindFailed || code == exitXargsFailed) {
		return err
	}
	return fmt.Errorf("`%s` ended with exit code %d", script, code)
}
