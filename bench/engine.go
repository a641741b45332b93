//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// engine is a throwaway Docker engine. Its cgroup, which holds its containers too,
// is counted with the contender's but outlives a kill.
type engine struct {
	group *cgroup
	cmd   *exec.Cmd
	hold  io.Closer // the engine stops when this is closed
	env   []string  // leads to the engine and its image
}

func startEngine(env []string) (_ *engine, err error) {
	var complaint strings.Builder
	cmd := exec.Command("scripts/with-docker", "sh", "-c", `echo "DOCKER_HOST=$DOCKER_HOST NIGHTLAB_TEST_IMAGE=$NIGHTLAB_TEST_IMAGE"; exec cat`)
	cmd.Env, cmd.Stderr = env, &complaint
	e := &engine{cmd: cmd}
	if e.hold, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	said, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if e.group, err = newCgroup(); err != nil {
		return nil, err
	}
	if err := e.group.start(cmd); err != nil {
		return nil, errors.Join(err, e.group.remove())
	}
	line, err := bufio.NewReader(said).ReadString('\n')
	if err != nil {
		err := e.stop()
		return nil, fmt.Errorf("no Docker engine: %w\n%s", err, &complaint)
	}
	e.env = strings.Fields(line)
	return e, nil
}

func (e *engine) stop() error { return errors.Join(e.hold.Close(), e.cmd.Wait(), e.group.remove()) }
