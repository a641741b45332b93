//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	memoryInterval = 100 * time.Millisecond
	outputName     = "output.log"
	logLength      = 2000
)

// usage is what a command and all its descendants took.
type usage struct {
	began     time.Time
	wall, cpu time.Duration
	peakBytes uint64
}

// meter starts commands in a cgroup of its own, and counts what happens there and in the others.
type meter struct {
	own    *cgroup
	others []*cgroup
}

func total[N time.Duration | uint64](m meter, read func(*cgroup) (N, error)) (sum N, _ error) {
	for _, group := range append([]*cgroup{m.own}, m.others...) {
		n, err := read(group)
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}

func (m meter) cpu() (time.Duration, error) { return total(m, (*cgroup).cpu) }

// run measures cmd until it ends, or ctx does. Whatever it leaves running is then killed.
func (m meter) run(ctx context.Context, cmd *exec.Cmd) (used usage, err error) {
	// With a pipe, Wait would also wait for orphans.
	output, err := os.Create(filepath.Join(cmd.Dir, outputName))
	if err != nil {
		return used, err
	}
	defer func() { err = errors.Join(err, output.Close()) }()
	cmd.Stdout, cmd.Stderr = output, output

	before, err := m.cpu()
	if err != nil {
		return used, err
	}
	used.began = time.Now()
	if err := m.own.start(cmd); err != nil {
		return used, err
	}
	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		used.wall = time.Since(used.began)
		ended <- err
	}()
	if used.peakBytes, err = m.watch(ctx, ended); err != nil {
		err = fmt.Errorf("%w\n%s", err, tail(output.Name()))
	}
	err = errors.Join(err, m.own.kill())
	after, readErr := m.cpu()
	used.cpu = after - before
	return used, errors.Join(err, readErr)
}

func (m meter) watch(ctx context.Context, ended <-chan error) (peakBytes uint64, _ error) {
	for {
		select {
		case err := <-ended:
			return peakBytes, err
		case <-ctx.Done():
			return 0, errors.Join(context.Cause(ctx), m.own.kill(), <-ended)
		case <-time.After(memoryInterval):
			bytes, err := total(m, (*cgroup).memory)
			if err != nil {
				return 0, errors.Join(err, m.own.kill(), <-ended)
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
	return ending(string(text), logLength)
}

// ending is the end of a text, where programs give their reason for failing.
func ending(text string, length int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-length):], "")
}
