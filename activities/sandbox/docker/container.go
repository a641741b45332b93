package docker

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// The labels that say which process a container belongs to.
const (
	hostLabel = "nightlab.host"
	pidLabel  = "nightlab.pid"
)

const (
	root = "0:0"

	removeTimeout = time.Minute
	pollInterval  = 10 * time.Millisecond
)

// attachedContainer is a container whose first process reads its input from nightlab. However
// nightlab ends, that input closes, so the process exits and the engine removes the container.
type attachedContainer struct {
	engine *Engine
	id     string
	link   client.HijackedResponse
	lines  *bufio.Scanner // what the first process prints
	output io.Closer
}

// launch starts a container, in place of any that has its name.
func (e *Engine) launch(ctx context.Context, name string, config container.Config, host container.HostConfig) (*attachedContainer, error) {
	select {
	case e.launches <- struct{}{}:
		defer func() { <-e.launches }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	config.OpenStdin, config.StdinOnce, config.AttachStdin, config.AttachStdout = true, true, true, true
	host.AutoRemove = true
	id, err := e.create(ctx, name, config, host)
	if err != nil {
		return nil, err
	}
	attached, err := e.api.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true})
	if err != nil {
		return nil, errors.Join(err, e.remove(id))
	}
	output := standardOutput(attached.Reader)
	c := &attachedContainer{engine: e, id: id, link: attached.HijackedResponse, lines: bufio.NewScanner(output), output: output}
	if _, err := e.api.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (e *Engine) create(ctx context.Context, name string, config container.Config, host container.HostConfig) (string, error) {
	config.User, config.Healthcheck = root, &container.HealthConfig{Test: []string{"NONE"}}
	config.Labels = map[string]string{hostLabel: e.hostname, pidLabel: strconv.Itoa(os.Getpid())}
	host.LogConfig.Type, host.Init = "none", new(false)
	options := client.ContainerCreateOptions{Name: name, Config: &config, HostConfig: &host}
	created, err := e.api.ContainerCreate(ctx, options)
	if errdefs.IsConflict(err) {
		if err = e.remove(name); err == nil {
			created, err = e.api.ContainerCreate(ctx, options)
		}
	}
	if err != nil && ctx.Err() != nil {
		_ = e.remove(name) // the engine may have made it all the same
	}
	return created.ID, err
}

// createForCopying makes a container that never starts, to copy files into or out of.
func (e *Engine) createForCopying(ctx context.Context, image string, mounts ...mount.Mount) (string, error) {
	config := container.Config{Image: image, Entrypoint: []string{"true"}}
	return e.create(ctx, "nightlab-copy-"+rand.Text(), config, container.HostConfig{NetworkMode: "none", Mounts: mounts})
}

// line is the next line that the first process prints.
func (c *attachedContainer) line() (string, error) {
	if !c.lines.Scan() {
		return "", sandbox.ErrEnded
	}
	return c.lines.Text(), nil
}

func (c *attachedContainer) close() error {
	err := c.engine.remove(c.id)
	c.link.Close()
	return errors.Join(err, c.output.Close())
}

// remove returns once the container is gone, whoever began to remove it.
func (e *Engine) remove(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	for {
		_, err := e.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil || errdefs.IsNotFound(err):
			return nil
		case !errdefs.IsConflict(err):
			return fmt.Errorf("remove a container: %w", err)
		}
		time.Sleep(pollInterval)
	}
}

// sweep removes containers that a nightlab process created but died before starting.
// It ignores errors, since a failed clean-up must not stop a run.
func (e *Engine) sweep(ctx context.Context) {
	found, _ := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", hostLabel+"="+e.hostname)})
	for _, one := range found.Items {
		if !process.IsLive(one.Labels[pidLabel]) {
			_ = e.remove(one.ID)
		}
	}
}

// standardOutput picks the standard output from an engine's stream.
func standardOutput(stream io.Reader) io.ReadCloser {
	return piped(func(w io.Writer) error {
		_, err := stdcopy.StdCopy(w, io.Discard, stream)
		return err
	})
}

// piped returns a reader of what write writes, which ends with the error of write.
func piped(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	return r
}
