package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// soakFault is a failure to put a run through. inject leaves the run ended, and reports false if it had finished already.
type soakFault struct {
	name      string
	inject    func(*soak, *process) bool
	fillsDisk bool
}

var (
	kill         = killThen("kill", func(*soak) {})
	tornJournal  = killThen("torn-journal", (*soak).tearJournals)
	lostIndex    = killThen("lost-index", (*soak).loseIndex)
	lostTemporal = killThen("lost-temporal", func(s *soak) { s.corrupt(".nightlab/local/temporal/*/*") })
	reboot       = killThen("reboot", (*soak).reboot)

	fullDisk = soakFault{"full-disk", func(s *soak, run *process) bool {
		free := s.fillDisk()
		s.waitUpTo(run, 2*time.Second)
		free()
		// Stopping at once would hide what a run makes of its failed writes.
		records := len(s.glob(".nightlab/experiments/*/work/*/*.json"))
		eventually(s.t, "the run to go on", func() bool { return run.ended() || len(s.glob(".nightlab/experiments/*/work/*/*.json")) > records })
		run.kill()
		s.mayLose += 2 * workloadConcurrency // a ticket has three tries
		return true
	}, true}
	killOnFullDisk = soakFault{"kill-on-full-disk", func(s *soak, run *process) bool {
		defer s.fillDisk()()
		s.waitUpTo(run, 300*time.Millisecond)
		run.kill()
		return true
	}, true}

	killInOutage = soakFault{name: "kill-in-outage", inject: func(s *soak, run *process) bool {
		defer s.startOutage()()
		s.waitUpTo(run, 2*time.Second)
		return run.kill()
	}}
	// longOutage outlasts the model's patience and every retry.
	longOutage = soakFault{name: "long-outage", inject: func(s *soak, run *process) bool {
		defer s.startOutage()()
		invalid := func() int { return len(s.glob(".nightlab/experiments/*/trials/*.invalid-*")) }
		before := invalid()
		eventually(s.t, "an invalid trial", func() bool { return run.ended() || invalid() > before })
		return run.kill() || !run.cmd.ProcessState.Success()
	}}
)

// startOutage makes the model server reject every call, until restore is called.
func (s *soak) startOutage() (restore func()) {
	s.mayBeInvalid = true
	s.model.reject(anyCall, http.StatusServiceUnavailable, "down")
	return func() { s.model.intercept(nil) }
}

func killThen(name string, damage func(*soak)) soakFault {
	return soakFault{name: name, inject: func(s *soak, run *process) bool {
		if !run.kill() {
			return false
		}
		s.requireNoProcess()
		damage(s)
		return true
	}}
}

// kill reports whether it was the signal that ended the process. Unlike stop, it does not list the children first.
func (r *process) kill() bool {
	if err := r.cmd.Process.Kill(); err != nil {
		require.ErrorIs(r.t, err, os.ErrProcessDone)
	}
	<-r.done
	require.NotRegexp(r.t, "panic:|fatal error:", r.stderr.String())
	return !r.cmd.ProcessState.Exited()
}

func (s *soak) waitUpTo(run *process, most time.Duration) {
	select {
	case <-run.done:
	case <-time.After(time.Duration(s.random.Int64N(int64(most)))):
	}
}

// tearJournals leaves what a cut-off write or a power cut does: half a line, or zeros.
func (s *soak) tearJournals() {
	tails := []string{`{"event":"reply","elapsed_ns":1,"turn":{"te`, `{"event":"begin","elapsed_ns":1}`, "\x00\x00\x00\x00\"}\n"}
	for _, j := range s.journals() {
		if !j.graded {
			require.NoError(s.t, os.WriteFile(j.path, []byte(j.text+tails[s.random.IntN(len(tails))]), 0o600))
		}
	}
}

func (s *soak) loseIndex() {
	if len(s.glob(".nightlab/experiments/*/plan-1.json")) > 0 {
		s.trials() // syncs the index, so that there is something to lose
	}
	s.corrupt(".nightlab/local/index*")
}

// corrupt deletes each file, cuts it short, or overwrites a part of it.
func (s *soak) corrupt(pattern string) {
	for _, path := range s.glob(pattern) {
		text, err := os.ReadFile(path)
		require.NoError(s.t, err)
		from, how := s.random.IntN(len(text)+1), s.random.IntN(3)
		s.t.Logf("corrupting %s in way %d from byte %d of %d", filepath.Base(path), how, from, len(text))
		switch how {
		case 0:
			err = os.Remove(path)
		case 1:
			err = os.WriteFile(path, text[:from], 0o600)
		default:
			clear(text[from&^4095 : min(len(text), from|4095+1)])
			err = os.WriteFile(path, text, 0o600)
		}
		require.NoError(s.t, err)
	}
}

// reboot makes the live workspaces those of an earlier boot, whose files never reached the disk.
func (s *soak) reboot() {
	for _, boot := range s.glob(".nightlab/local/boots/*") {
		require.NoError(s.t, filepath.WalkDir(boot, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && strings.HasPrefix(entry.Name(), "log-") {
				return os.Truncate(path, 0)
			}
			return nil // an overlay's work folder cannot be read
		}))
		require.NoError(s.t, os.Rename(boot, filepath.Join(filepath.Dir(boot), strconv.Itoa(s.random.Int()))))
	}
	for _, path := range s.glob(".nightlab/local/temporal/*/*-wal") {
		require.NoError(s.t, os.Truncate(path, 0))
	}
	for _, j := range s.journals() {
		_, unsaved := j.redone()
		s.mayRedo += unsaved
	}
}

const mountVariable = "NIGHTLAB_TEST_MAY_MOUNT"

// mayMount reports whether this process has a mount namespace of its own. If not, it runs the test in one that has.
func mayMount(t *testing.T) bool {
	t.Helper()
	if os.Getenv(mountVariable) != "" {
		return true
	}
	needBinary(t)
	need(t, exec.Command("unshare", "-Urm", "true").Run())
	inner := exec.CommandContext(t.Context(), "unshare", "-Urm", os.Args[0], "-test.v",
		"-test.run", "^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$",
		"-soak.kills", strconv.Itoa(*soakKills), "-soak.seed", strconv.FormatUint(*soakSeed, 10))
	inner.Env = append(os.Environ(), mountVariable+"=1", binaryVariable+"="+binary)
	output, err := inner.CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// mountSmallDisk gives the lab a file system of its own, which fillDisk can fill.
func (s *soak) mountSmallDisk() {
	small := s.t.TempDir()
	require.NoError(s.t, exec.Command("mount", "-t", "tmpfs", "-o", "size=80m", "small", small).Run())
	s.t.Cleanup(func() { require.NoError(s.t, exec.Command("umount", "--lazy", small).Run()) })
	require.NoError(s.t, os.CopyFS(small, os.DirFS(s.dir)))
	s.dir = small
}

// fillDisk takes all the room that there is, until free is called.
func (s *soak) fillDisk() (free func()) {
	s.mayBeInvalid = true
	filler, err := os.Create(s.path("filler"))
	require.NoError(s.t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	require.ErrorIs(s.t, err, syscall.ENOSPC)
	require.NoError(s.t, filler.Close())
	// A ticket whose command meets the full disk goes back to its last snapshot.
	s.mayRedo += workloadConcurrency * (workloadSteps + 2)
	return func() { s.remove("filler") }
}
