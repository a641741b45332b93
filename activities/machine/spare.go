package machine

import (
	"context"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// IsSpare gives a test for the folders under the lab's local/ that machines can do
// without, while no Host is at work. A suspended trial's workspace is not among them.
func IsSpare(lab *notebook.Lab) (func(path string) bool, error) {
	boot, err := bootID()
	boots := lab.Local("boots")
	return func(path string) bool {
		earlier := filepath.Dir(path) == boots && filepath.Base(path) != boot
		return earlier || path == filepath.Join(boots, boot, "scratch") || path == lab.Local("cache")
	}, err
}

// Workspaces names the folder that holds the workspaces of unfinished trials.
// A trial that has lost its workspace goes back to its last snapshot.
func Workspaces(lab *notebook.Lab) (string, error) {
	boot, err := bootID()
	return lab.Local("boots", boot, "trials"), err
}

// DiskFull is Host.DiskFull for a process that has no Host.
func DiskFull(lab *notebook.Lab) error { return (&Host{lab: lab, root: lab.Dir}).DiskFull() }

// ReleaseImages lets go of the images held for a lab for which over is true. No Host may be at work.
func ReleaseImages(ctx context.Context, lab *notebook.Lab, over func(image string) bool) error {
	engine, err := docker.Connect(ctx)
	if err == nil {
		engine.Release(ctx, (&Host{lab: lab}).repository(), func(_, image string) bool { return over(image) })
	}
	return err
}
