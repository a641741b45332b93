package armdocs

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/process"
)

const (
	commandTimeout = 10 * time.Minute
	maxUnpacked    = 4 * retrieval.MaxCorpusBytes // not every file is documentation

	// listPaths shows a command's warnings only if it fails.
	listPaths = `{ said=$(bash -c "$1" 2>&1 >&3); } 3>&1 || { code=$?; echo "$said"; exit $code; }`
	// packPath prints the real folder that holds a path, and then the path as an archive.
	packPath = `set -o pipefail
real=$(readlink -f -- "${1/#\~/$HOME}") && [ -e "$real" ] || { echo "there is no such file or folder"; exit 1; }
cd "$(dirname "$real")" && pwd && tar -czf - --exclude=.git "./$(basename "$real")" 2>/dev/null | base64`
)

// extracted copies each of a tier's paths out of a task's prepared sandbox, and returns the stored folders. The lab remembers them.
func (c *Corpora) extracted(ctx context.Context, tier experiments.DocsTier, task tasks.Task) ([]filetree.ID, error) {
	ctx, release := c.host.Share(ctx)
	defer release()
	origin, err := c.host.Prepare(ctx, task)
	if err != nil {
		return nil, err
	}
	tier.Weight = 0
	key := digest.Of([]string{string(origin.Prepared), c.host.Kind(task), digest.Of(task.Container), digest.Of(task.Env), digest.Of(c.sandbox), digest.Of(tier)})
	folders, err, _ := c.working.Do(key, func() (any, error) {
		return notebook.MemoOf[[]filetree.ID](c.host.Lab(), "corpora").Get(key, func() (folders []filetree.ID, err error) {
			err = c.host.InScratch(ctx, origin, origin.Prepared, environment.Access{}, func(ctx context.Context, env *environment.Environment) (err error) {
				folders, err = c.extract(ctx, env, tier)
				return err
			})
			return folders, err
		})
	})
	return folders.([]filetree.ID), err
}

func (c *Corpora) extract(ctx context.Context, env *environment.Environment, tier experiments.DocsTier) (folders []filetree.ID, err error) {
	paths := slices.Clone(tier.Sandbox)
	if tier.Command != "" {
		printed, err := run(ctx, env, listPaths, tier.Command)
		if err != nil {
			return nil, err
		}
		paths = append(paths, strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' || r == '\r' })...)
	}
	if len(paths) == 0 {
		return nil, badinput.Errorf("the docs command `%s` printed nothing; it must print paths, one a line", tier.Command)
	}
	for _, one := range paths {
		packed, err := run(ctx, env, packPath, one)
		if err != nil {
			return nil, err
		}
		files, err := c.store(ctx, packed)
		if err != nil {
			return nil, err
		}
		folders = append(folders, files)
	}
	return folders, nil
}

func run(ctx context.Context, env *environment.Environment, script, argument string) (string, error) {
	ran, err := env.Run(ctx, sandbox.Command{Script: script, Args: []string{argument}, Timeout: commandTimeout, MaxOutput: retrieval.MaxCorpusBytes})
	switch {
	case err != nil:
		return "", err
	case ran.TimedOut || ran.Truncated:
		return "", badinput.Errorf("the docs from `%s` are over %d MiB, or took over %s; name smaller folders", argument, retrieval.MaxCorpusBytes>>20, commandTimeout)
	case ran.ExitCode != 0:
		return "", badinput.Errorf("getting the docs from `%s` in the sandbox ended with exit code %d: %.400s", argument, ran.ExitCode, cmp.Or(strings.TrimSpace(ran.Output), "no output"))
	}
	return ran.Output, nil
}

// store unpacks what packPath printed into the lab's store.
func (c *Corpora) store(ctx context.Context, packed string) (_ filetree.ID, err error) {
	parent, encoded, _ := strings.Cut(packed, "\n")
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", process.ScratchPrefix())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := c.unpack(tar.NewReader(unzipped), parent, dir); err != nil {
		return "", err
	}
	return experiments.ImportCorpus(ctx, c.host.Lab().Files, dir, nil)
}

// unpack writes only plain files, so that no link can lead out of dir.
func (c *Corpora) unpack(archive *tar.Reader, parent, dir string) error {
	for total := int64(0); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) || c.private(parent, path.Join(parent, header.Name)) {
			continue
		}
		if total += header.Size; total > maxUnpacked {
			return badinput.Errorf("the docs in the sandbox's %s are over %d MiB; name smaller folders", parent, maxUnpacked>>20)
		}
		if err := save(filepath.Join(dir, header.Name), archive); err != nil {
			return err
		}
	}
}

func save(target string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// private reports whether a file would be hidden by a real sandbox, which kind none cannot
// do. That kind's own workspace lies inside the lab, and is allowed.
func (c *Corpora) private(parent, file string) bool {
	lab := c.host.Lab()
	if hostpath.Holds(lab.Local("boots"), parent) {
		return false
	}
	return hostpath.Holds(lab.Dir, file) || slices.ContainsFunc(c.sandbox.Hidden, func(hidden string) bool { return hostpath.Holds(hidden, file) })
}
