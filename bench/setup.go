//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// installation is the result of installing the programs that a contender needs.
type installation struct {
	Programs []string // the path that each command printed
	Problem  string
}

// install needs the network on first use. A failure leaves out only that contender.
func install(ctx context.Context, all []contender) map[string]installation {
	installed := map[string]installation{}
	for _, c := range all {
		var result installation
		for _, need := range c.needs {
			log.Printf("%s needs %s", c.name, need)
			var stderr strings.Builder
			args := strings.Fields(need)
			cmd := exec.CommandContext(ctx, args[0], args[1:]...)
			cmd.Stderr = &stderr
			path, err := cmd.Output()
			if err != nil {
				result.Problem = fmt.Sprintf("%s: %v\n%s", need, err, ending(stderr.String(), logLength))
				break
			}
			result.Programs = append(result.Programs, strings.TrimSpace(string(path)))
		}
		installed[c.name] = result
	}
	return installed
}

// readyContender is a contender that is ready to work. Its home keeps its caches warm between runs.
type readyContender struct {
	contender
	programs []string
	home     string
	env      []string
	meter    meter
	engine   *engine // nil unless it needs Docker
}

func setUp(c contender, installed installation, scratch string) (_ *readyContender, err error) {
	if installed.Problem != "" {
		return nil, errors.New(installed.Problem)
	}
	e := &readyContender{contender: c, programs: installed.Programs, home: filepath.Join(scratch, c.name)}
	e.env = slices.Concat([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + e.home}, c.variables)
	if err := os.Mkdir(e.home, 0o755); err != nil {
		return nil, err
	}
	if e.meter.own, err = newCgroup(); err != nil {
		return nil, err
	}
	if c.docker {
		if e.engine, err = startEngine(e.env); err != nil {
			return nil, errors.Join(err, e.tearDown())
		}
		e.env, e.meter.others = append(e.env, e.engine.env...), []*cgroup{e.engine.group}
	}
	return e, nil
}

func (e *readyContender) tearDown() error {
	err := e.meter.own.remove()
	if e.engine != nil {
		err = errors.Join(err, e.engine.stop())
	}
	return err
}

// describe names the versions that were found, not those that were asked for.
func (e *readyContender) describe() string {
	var versions []string
	for _, name := range e.packages {
		found, _ := filepath.Glob(filepath.Join(e.programs[0], "../../lib/*/site-packages", name+"-*.dist-info")) // fails only for a malformed pattern
		if len(found) > 0 {
			versions = append(versions, strings.TrimSuffix(filepath.Base(found[0]), ".dist-info"))
		}
	}
	if versions == nil {
		return e.name + ": " + e.setup
	}
	return fmt.Sprintf("%s (%s): %s", e.name, strings.Join(versions, ", "), e.setup)
}

// engine is a throwaway Docker engine. Its cgroup, which holds its containers too,
// is counted with the contender's but outlives a kill.
type engine struct {
	group *cgroup
	cmd   *exec.Cmd
	hold  io.Closer // the engine stops when this is closed
	env   []string  // leads to the engine and its image
}

func startEngine(env []string) (_ *engine, err error) {
	var stderr strings.Builder
	cmd := exec.Command("scripts/with-docker", "sh", "-c", `echo "DOCKER_HOST=$DOCKER_HOST NIGHTLAB_TEST_IMAGE=$NIGHTLAB_TEST_IMAGE"; exec cat`)
	cmd.Env, cmd.Stderr = env, &stderr
	e := &engine{cmd: cmd}
	if e.hold, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if e.group, err = newCgroup(); err != nil {
		return nil, err
	}
	if err := e.group.start(cmd); err != nil {
		return nil, errors.Join(err, e.group.remove())
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		err := e.stop()
		return nil, fmt.Errorf("no Docker engine: %w\n%s", err, &stderr)
	}
	e.env = strings.Fields(line)
	return e, nil
}

func (e *engine) stop() error { return errors.Join(e.hold.Close(), e.cmd.Wait(), e.group.remove()) }
