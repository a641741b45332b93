package e2e

import (
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
)

var (
	soakKills = flag.Int("soak.kills", 0, "how many kills the long soak shares out; 0 runs the short one")
	soakSeed  = flag.Uint64("soak.seed", 1, "chooses the moments and the faults")
)

// scenario is a part of the soak. It repeats the workload in one design until count faults have been injected.
type scenario struct {
	name, design string
	faults       []soakFault
	count        int
}

func scenarios(kills int) []scenario {
	alone := func(one soakFault, count int) scenario {
		return scenario{one.name, fixedDesign, []soakFault{one}, count}
	}
	afterKill := []soakFault{kill, tornJournal, lostIndex, lostTemporal, reboot}
	if kills == 0 {
		return []scenario{{"mixed", forkedDesign, afterKill, 10}, alone(fullDisk, 2), alone(longOutage, 1)}
	}
	all, share := append(slices.Clone(afterKill), killOnFullDisk, killInOutage), (kills+4)/5
	return []scenario{
		{"fixed", fixedDesign, []soakFault{kill}, share},
		{"forked", forkedDesign, []soakFault{kill}, share},
		{"sequential", sequentialDesign, []soakFault{kill}, share},
		{"mixed-fixed", fixedDesign, all, share},
		{"mixed-sequential", sequentialDesign, all, share},
		alone(tornJournal, share/8), alone(lostIndex, share/8), alone(lostTemporal, share/8), alone(reboot, share/8),
		alone(fullDisk, share/4), alone(longOutage, 2),
	}
}

// The seed fixes each fault and its delay. What the fault interrupts also depends on the scheduler.
func TestSoak(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *soakSeed)
	for _, o := range scenarios(*soakKills) {
		t.Run(o.name, func(t *testing.T) {
			t.Parallel()
			ownDisk := slices.ContainsFunc(o.faults, func(m soakFault) bool { return m.fillsDisk })
			if ownDisk && !mayMount(t) {
				return
			}
			random, counts := rand.New(rand.NewPCG(*soakSeed, uint64(crc32.ChecksumIEEE([]byte(o.name))))), map[string]int{}
			undisturbed := sync.OnceValue(func() report.Comparison {
				p := newWorkload(t, o.design)
				p.run(0)
				return p.report().Comparisons[0]
			})
			for left := o.count; left > 0; {
				s := &soak{project: newWorkload(t, o.design), random: random, counts: counts, finished: map[string]string{}}
				if ownDisk {
					s.mountSmallDisk()
				}
				left -= s.injectFaults(o.faults, left)
				s.requireEnd(s.start())
				s.requireComplete()
				if o.design == sequentialDesign {
					got := s.report().Comparisons[0]
					require.Equal(t, undisturbed().Sequential, got.Sequential)
					require.Equal(t, undisturbed().Test, got.Test)
				}
			}
			t.Logf("%d faults: %v", o.count, counts)
		})
	}
}

// soak is one run of the workload, with the faults that it has met.
type soak struct {
	*project
	random       *rand.Rand
	counts       map[string]int    // by fault, and by the stage that a fault interrupted
	finished     map[string]string // the text of each file that may never change again
	mayLose      int               // how many model calls the faults so far may have lost
	mayRedo      int               // how many turns they may have caused to be repeated
	mayBeInvalid bool              // a fault may have made trials invalid
}

// injectFaults restarts the run after each fault, until it finishes or has met most faults. It returns their number.
func (s *soak) injectFaults(faults []soakFault, most int) (count int) {
	for ; count < most; count++ {
		m, at := faults[s.random.IntN(len(faults))], s.chooseMoment(count)
		before, run := s.journals(), s.start()
		if !s.await(run, at) {
			s.requireEnd(run)
			break
		}
		s.t.Logf("%s at %s", m.name, at.name)
		if !m.inject(s, run) {
			s.requireEnd(run)
			break
		}
		s.mayLose += workloadConcurrency
		s.counts[m.name]++
		s.noteStages(before)
		s.requireFinishedWorkKept()
		s.requireNoProcess()
	}
	return count
}

// requireEnd allows for a kill that came as a trial was found invalid, which takes one more run.
func (s *soak) requireEnd(run *process) {
	eventually(s.t, "the run to end", run.ended)
	if s.mayBeInvalid && run.cmd.ProcessState.ExitCode() == 3 {
		run = s.start()
	}
	run.exits(0)
}

// moment says when to inject a fault: once signs has grown by times, after a random delay of up to within.
type moment struct {
	name   string
	signs  func(*soak, *process) int
	times  int
	within time.Duration
}

func (s *soak) chooseMoment(earlier int) moment {
	events := func(name, kind string, within time.Duration) moment {
		return moment{name, func(s *soak, _ *process) int { return s.journals().count(kind) }, 1 + s.random.IntN(3), within}
	}
	paths := func(name, pattern string, within time.Duration) moment {
		return moment{name, func(s *soak, _ *process) int { return len(s.glob(pattern)) }, 1, within}
	}
	scratch := moment{"a scratch sandbox", func(s *soak, run *process) int {
		return len(s.glob(filepath.Join(".nightlab/local/boots/*/scratch", strconv.Itoa(run.cmd.Process.Pid), "*")))
	}, 1, 100 * time.Millisecond}
	launch := moment{"launch", func(*soak, *process) int { return 0 }, 0, 400 * time.Millisecond}
	moments := []moment{
		launch, scratch, paths("a new lab", ".nightlab/experiments/*/plan-1.json", 5*time.Millisecond),
		events("a request", "request", 10*time.Millisecond),
		events("a command", "begin", 20*time.Millisecond),
		events("a ticket's end", "end", 10*time.Millisecond),
		events("a snapshot", "snapshot", 30*time.Millisecond),
		paths("a graded ticket", ".nightlab/experiments/*/work/*/ticket-3.json", 10*time.Millisecond),
		paths("a record", ".nightlab/experiments/*/trials/*.json", 5*time.Millisecond),
	}
	switch {
	case earlier < 2 && s.random.IntN(3) > 0: // tasks are proved only once, so only an early fault can interrupt that
		return moments[s.random.IntN(2)]
	case len(s.glob(".nightlab/experiments/*/plan-1.json")) > 0:
		moments = slices.Delete(moments, 2, 3)
	}
	return moments[s.random.IntN(len(moments))]
}

// await reports whether the moment came before the run ended.
func (s *soak) await(run *process, at moment) bool {
	goal, began := at.signs(s, run)+at.times, time.Now()
	for at.signs(s, run) < goal && !run.ended() {
		require.Less(s.t, time.Since(began), patience, "the run hangs")
		time.Sleep(2 * time.Millisecond)
	}
	time.Sleep(time.Duration(s.random.Int64N(int64(at.within))))
	return !run.ended()
}

// noteStages counts what a stopped run was doing, judging by the files that it left.
func (s *soak) noteStages(before journals) {
	now := s.journals()
	if now.count("") == before.count("") {
		stage := "in start-up"
		if len(now) == 0 && len(s.glob(".nightlab/local/boots/*/scratch/*/*")) > 0 {
			stage = "in preflight"
		}
		s.counts[stage]++
		return
	}
	stages := map[string]string{"request": "in a model call", "begin": "in a command", "end": "in a snapshot", "fork": "in a fork"}
	for _, j := range now {
		switch last := j.last(); {
		case j.graded && !s.recorded(j) && filepath.Base(j.path) == "ticket-3.jsonl":
			s.counts["in recording"]++
		case j.graded:
		case last == "snapshot" && j.has("end"):
			s.counts["in grading"]++
		case stages[last] != "":
			s.counts[stages[last]]++
		}
	}
}
