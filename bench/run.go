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

// work is what every contender is given. A trial gets a fresh folder, runs one
// command in each turn, and is then checked.
type work struct {
	trials, turns, atOnce int

	large     bool // trials start from the large workspace
	snapshots bool // one is taken after each command
}

const prompt = "Append the steps to out.txt."

func (w work) commands() []string {
	commands := make([]string, w.turns)
	for i := range commands {
		commands[i] = fmt.Sprintf("echo step-%d >> out.txt", i+1)
	}
	return commands
}

func (w work) check() string { return fmt.Sprintf(`test "$(wc -l < out.txt)" -eq %d`, w.turns) }

// The large workspace has 1,000 source files and 19,000 ignored ones, 300 MB in all.
const (
	makeSources = `echo node_modules > .gitignore
for d in src/{1..50}; do mkdir -p $d; base64 /dev/urandom | head -c 100000 | split -b 5000 - $d/; done`
	makeIgnored = `for d in node_modules/{1..190}; do mkdir -p $d; head -c 1550000 /dev/urandom | split -b 15500 - $d/; done`
)

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// run is one piece of work, in a folder of its own.
type run struct {
	*readyContender
	work
	dir      string
	modelURL string
}

func (e *readyContender) newRun(w work, modelURL string) (run, error) {
	r := run{readyContender: e, work: w, dir: filepath.Join(e.home, "run"), modelURL: modelURL}
	return r, os.MkdirAll(filepath.Join(r.dir, "tmp"), 0o755)
}

func (r run) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.dir, append([]string{"TMPDIR=" + filepath.Join(r.dir, "tmp")}, r.env...)
	return cmd
}

// outcome is a run in which every trial passed.
type outcome struct {
	usage
	startCPU time.Duration // up to the first call
	calls    []time.Time
	repeated int         // calls beyond those that the work needs
	ends     []time.Time // of the trials, where the contender records them
}

var errKilled = errors.New("killed on purpose")

// perform has the work done and verifies it. With killAt above 0, the contender
// is killed while it waits for that model call, and is then started again.
func (e *readyContender) perform(ctx context.Context, w work, killAt int) (o outcome, err error) {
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
	if o, err = r.measure(ctx, server, killAt); err != nil {
		return o, err
	}
	if err := r.verify(&o, killAt); err != nil {
		return o, fmt.Errorf("%w\n%s", err, tail(filepath.Join(r.dir, outputName)))
	}
	return o, nil
}

func (r run) measure(ctx context.Context, server *model, killAt int) (o outcome, err error) {
	args, err := r.prepare(r)
	if err != nil {
		return o, err
	}
	before, err := r.meter.cpu()
	if err != nil {
		return o, err
	}
	var startCPU time.Duration
	var readErr error
	server.at(1, func() bool { startCPU, readErr = r.meter.cpu(); return true })
	var lost usage
	if killAt > 0 {
		killable, kill := context.WithCancelCause(ctx)
		defer kill(nil)
		server.at(killAt, func() bool { kill(errKilled); return false })
		if lost, err = r.meter.run(killable, r.command(args...)); !errors.Is(err, errKilled) {
			return o, errors.Join(fmt.Errorf("it ended before call %d", killAt), err)
		}
	}
	if o.usage, err = r.meter.run(ctx, r.command(args...)); err != nil {
		return o, err
	}
	o.calls, o.cpu = server.arrivals(), o.cpu+lost.cpu
	o.startCPU = startCPU - before
	return o, readErr
}

// verify completes the outcome, and refuses one in which the work was not all done.
func (r run) verify(o *outcome, mayRepeat int) error {
	needed := r.trials * r.callsPerTrial(r.work)
	if o.repeated = len(o.calls) - needed; o.repeated < 0 || o.repeated > mayRepeat {
		return fmt.Errorf("the server saw %d calls, and the work needs %d", len(o.calls), needed)
	}
	passed, ends, err := r.passed(r)
	if o.ends = ends; err == nil && passed != r.trials {
		return fmt.Errorf("%d of %d trials passed", passed, r.trials)
	}
	return err
}

// inFolder runs a script, unmeasured, in a new folder of the run.
func (r run) inFolder(name, script string) error {
	if output, err := r.command("bash", "-ec", fmt.Sprintf("mkdir %s; cd %[1]s\n%s", name, script)).CombinedOutput(); err != nil {
		return fmt.Errorf("making %s: %w\n%s", name, err, output)
	}
	return nil
}
