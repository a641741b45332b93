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

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// entrant is a contender with a cgroup and a home, which keeps its caches warm between runs.
type entrant struct {
	contender
	group *cgroup
	home  string
	env   []string
}

func enter(c contender, scratch string) (*entrant, error) {
	home := filepath.Join(scratch, c.name)
	if err := os.Mkdir(home, 0o755); err != nil {
		return nil, err
	}
	group, err := newCgroup()
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + home}
	return &entrant{contender: c, group: group, home: home, env: append(env, c.env...)}, err
}

// run is one piece of work, in a folder of its own.
type run struct {
	*entrant
	work
	dir      string
	modelURL string
}

func (e *entrant) newRun(w work, modelURL string) (run, error) {
	r := run{entrant: e, work: w, dir: filepath.Join(e.home, "run"), modelURL: modelURL}
	return r, os.MkdirAll(filepath.Join(r.dir, "tmp"), 0o755)
}

func (r run) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.dir, append([]string{"TMPDIR=" + filepath.Join(r.dir, "tmp")}, r.entrant.env...)
	return cmd
}

// outcome is a run in which every trial passed.
type outcome struct {
	usage
	calls    []time.Time
	repeated int         // calls beyond those that the work needs
	ends     []time.Time // of the trials, where the contender records them
}

var errKilled = errors.New("killed on purpose")

// perform has the work done and verifies it. With killAt above 0, the contender
// is killed while it waits for that model call, and is then started again.
func (e *entrant) perform(ctx context.Context, w work, killAt int) (o outcome, err error) {
	commands := w.commands()
	commands[len(commands)-1] += e.submit
	server, err := newModel(commands)
	if err != nil {
		return o, err
	}
	defer server.Close()
	r, err := e.newRun(w, server.URL+"/v1")
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, filetree.RemoveAll(r.dir)) }()
	args, err := e.prepare(r)
	if err != nil {
		return o, err
	}
	if killAt > 0 {
		doomed, kill := context.WithCancelCause(ctx)
		defer kill(nil)
		server.hold(killAt, func() { kill(errKilled) })
		if _, err := e.group.meter(doomed, r.command(args...)); !errors.Is(err, errKilled) {
			return o, errors.Join(fmt.Errorf("it ended before call %d", killAt), err)
		}
	}
	if o.usage, err = e.group.meter(ctx, r.command(args...)); err != nil {
		return o, err
	}
	o.calls = server.arrivals()
	needed := w.trials * e.callsPerTrial(w)
	if o.repeated = len(o.calls) - needed; o.repeated < 0 || o.repeated > killAt {
		return o, fmt.Errorf("the server saw %d calls, and the work needs %d", len(o.calls), needed)
	}
	var passed int
	passed, o.ends, err = e.passed(r)
	if err == nil && passed != w.trials {
		err = fmt.Errorf("%d of %d trials passed\n%s", passed, w.trials, tail(filepath.Join(r.dir, "output.log")))
	}
	return o, err
}

// inFolder runs a script, unmeasured, in a new folder of the run.
func (r run) inFolder(name, script string) error {
	if said, err := r.command("bash", "-ec", fmt.Sprintf("mkdir %s; cd %[1]s\n%s", name, script)).CombinedOutput(); err != nil {
		return fmt.Errorf("making %s: %w\n%s", name, err, said)
	}
	return nil
}
