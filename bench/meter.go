//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const memoryInterval = 100 * time.Millisecond

// usage is what a command and all its descendants took.
type usage struct {
	began     time.Time
	wall, cpu time.Duration
	peakBytes uint64
}

// meter runs cmd in the group until it ends. Once ctx is done, it kills the whole group.
func (g *cgroup) meter(ctx context.Context, cmd *exec.Cmd) (used usage, err error) {
	// With a pipe, Wait would also wait for orphans.
	output, err := os.Create(filepath.Join(cmd.Dir, "output.log"))
	if err != nil {
		return used, err
	}
	defer func() { err = errors.Join(err, output.Close()) }()
	cmd.Stdout, cmd.Stderr = output, output

	before, err := g.cpu()
	if err != nil {
		return used, err
	}
	used.began = time.Now()
	if err := g.start(cmd); err != nil {
		return used, err
	}
	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		used.wall = time.Since(used.began)
		ended <- err
	}()
	if used.peakBytes, err = g.watch(ctx, ended); err != nil {
		return used, fmt.Errorf("%w\n%s", err, tail(output.Name()))
	}
	after, err := g.cpu()
	used.cpu = after - before
	return used, err
}

func (g *cgroup) watch(ctx context.Context, ended <-chan error) (peakBytes uint64, _ error) {
	for {
		select {
		case err := <-ended:
			return peakBytes, err
		case <-ctx.Done():
			return 0, errors.Join(context.Cause(ctx), g.kill(), <-ended)
		case <-time.After(memoryInterval):
			bytes, err := g.memory()
			if err != nil {
				return 0, errors.Join(err, g.kill(), <-ended)
			}
			peakBytes = max(peakBytes, bytes)
		}
	}
}

func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-2000):])
}
