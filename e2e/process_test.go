package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// process is a program that the test started. It ends with the test at the latest.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr stream
	done           chan struct{}
}

// stream is what a process has written so far. It can be read while the process runs.
type stream struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

type output struct{ stdout, stderr string }

// nightlab starts the binary in the project's folder.
func (p *project) nightlab(args ...string) *process {
	p.t.Helper()
	return p.launch(binary, args...)
}

func (p *project) launch(program string, args ...string) *process {
	p.t.Helper()
	r := &process{t: p.t, cmd: exec.CommandContext(p.t.Context(), program, args...), done: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = p.dir, p.env, &r.stdout, &r.stderr
	require.NoError(p.t, r.cmd.Start())
	go func() {
		defer close(r.done)
		_ = r.cmd.Wait() // exits reads the exit code
	}()
	p.t.Cleanup(func() {
		<-r.done
		if p.t.Failed() && r.stderr.String() != "" {
			p.t.Logf("%s: %s\n%s", args, r.cmd.ProcessState, &r.stderr)
		}
	})
	return r
}

func (r *process) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// exits waits for the process to end with the given code.
func (r *process) exits(code int) output {
	r.t.Helper()
	eventually(r.t, "the process to end", r.ended)
	require.Equal(r.t, code, r.cmd.ProcessState.ExitCode(), "exit code of %s\n%s", r.cmd.Args[1:], &r.stdout)
	return output{r.stdout.String(), r.stderr.String()}
}

// until waits for something that must happen while the process runs.
func (r *process) until(what string, holds func() bool) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		require.False(r.t, r.ended(), "the process ended before %s", what)
		return holds()
	})
}

// stop sends a signal, and waits for the process and all that it started to end.
func (r *process) stop(signal syscall.Signal) {
	r.t.Helper()
	processes := r.descendants()
	if err := r.cmd.Process.Signal(signal); err != nil {
		require.ErrorIs(r.t, err, os.ErrProcessDone)
	}
	eventually(r.t, "the process to end", r.ended)
	for _, member := range processes {
		eventually(r.t, "the end of "+member.command(), func() bool { return !member.alive() })
	}
}

// procInfo is a process as /proc shows it.
type procInfo struct{ pid, state, parent, startTime string }

func inspect(pid string) (r procInfo, alive bool) {
	stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if err != nil || len(fields) < 20 || fields[0] == "Z" {
		return r, false
	}
	return procInfo{pid: pid, state: fields[0], parent: fields[1], startTime: fields[19]}, true
}

func (r procInfo) alive() bool {
	now, alive := inspect(r.pid)
	return alive && now.startTime == r.startTime
}

// command is empty once the process has gone.
func (r procInfo) command() string {
	text, _ := os.ReadFile(filepath.Join("/proc", r.pid, "cmdline"))
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", " "))
}

func (r *process) descendants() []procInfo {
	r.t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*")
	require.NoError(r.t, err)
	children := map[string][]procInfo{}
	for _, path := range paths {
		if one, alive := inspect(filepath.Base(path)); alive {
			children[one.parent] = append(children[one.parent], one)
		}
	}
	if r.ended() {
		return nil
	}
	processes := slices.Clone(children[strconv.Itoa(r.cmd.Process.Pid)])
	for i := 0; i < len(processes); i++ {
		processes = append(processes, children[processes[i].pid]...)
	}
	return processes
}
