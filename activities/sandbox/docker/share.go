package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

const (
	folderLabel = "nightlab.folder"
	// A volume cannot be renamed or labelled after it is filled, so a second, empty volume marks the copy as complete.
	fullSuffix = "-full"
)

// sharedVolume gives a volume that holds a copy of a host folder. The copy is made
// once for each version of the folder, with any image, and replaces the last.
func (e *Engine) sharedVolume(ctx context.Context, image, dir string, hidden []string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	omitted := hiddenIn(dir, hidden)
	source := digest.Of(append([]string{e.hostname, dir}, omitted...))[:16]
	var only string
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		dir, only = filepath.Dir(dir), filepath.Base(dir) // a program that is one file
	}
	return e.once(source, func() (string, error) {
		if name, ok := e.volumes.Load(source); ok {
			return name.(string), nil
		}
		files := archive{dir: dir, only: only, public: true, omit: func(name string, _ bool) bool {
			return slices.Contains(omitted, name) || slices.Contains(omitted, ".")
		}}
		version, err := files.version()
		if err != nil {
			return "", err
		}
		name := "nightlab-" + source + "-" + version
		if err := e.fillVolume(ctx, image, name, source, files); err != nil {
			return "", err
		}
		e.volumes.Store(source, name)
		return name, nil
	})
}

// hiddenIn lists the hidden paths that lie in dir, relative to it.
func hiddenIn(dir string, hidden []string) (names []string) {
	for _, path := range hidden {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			if name, err := filepath.Rel(dir, resolved); err == nil && filepath.IsLocal(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (a archive) version() (string, error) {
	sum := sha256.New()
	err := a.walk(func(_ *os.Root, h *tar.Header) error {
		_, err := fmt.Fprintf(sum, "%q %q %o %d %d\n", h.Name, h.Linkname, h.Mode, h.Size, h.ModTime.UnixNano())
		return err
	})
	return fmt.Sprintf("%.8x", sum.Sum(nil)), err
}

func (e *Engine) fillVolume(ctx context.Context, image, name, source string, files archive) error {
	earlier, err := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("label", folderLabel+"="+source)})
	if err != nil {
		return err
	}
	found := 0
	for _, one := range earlier.Items {
		if one.Name == name || one.Name == name+fullSuffix {
			found++
		} else {
			_, _ = e.api.VolumeRemove(ctx, one.Name, client.VolumeRemoveOptions{}) // refused while it is in use
		}
	}
	if found == 2 {
		return nil
	}
	if _, err := e.api.VolumeRemove(ctx, name+fullSuffix, client.VolumeRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	e.OnWait("copying " + filepath.Join(files.dir, files.only) + " to the Docker engine; it is kept for later runs")
	labels := map[string]string{folderLabel: source}
	if _, err := e.api.VolumeCreate(ctx, client.VolumeCreateOptions{Name: name, Labels: labels}); err != nil {
		return err
	}
	if err := e.uploadToVolume(ctx, image, name, files); err != nil {
		return err
	}
	_, err = e.api.VolumeCreate(ctx, client.VolumeCreateOptions{Name: name + fullSuffix, Labels: labels})
	return err
}

func (e *Engine) uploadToVolume(ctx context.Context, image, name string, files archive) error {
	const inside = "/nightlab-shared"
	id, err := e.createForCopying(ctx, image, volume(name, inside, false))
	if err != nil {
		return err
	}
	return errors.Join(e.upload(ctx, id, inside, files), e.remove(id))
}
