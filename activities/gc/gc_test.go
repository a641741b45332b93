package gc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/process"
)

func TestWhateverIsKeptExtractsWhole(t *testing.T) {
	for seed := range uint64(12) {
		open := inFolder
		if seed == 0 {
			open = inBucket
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { collectAtRandom(t, open(t), rand.New(rand.NewPCG(seed, 1))) })
	}
}

func collectAtRandom(t *testing.T, l testLab, random *rand.Rand) {
	const attempts = 6
	trees := []filetree.ID{l.tree("first")}
	another := func() filetree.ID {
		trees = append(trees, l.tree(strings.Repeat(fmt.Sprint(random.IntN(20)), 999), trees[random.IntN(len(trees))]))
		return trees[len(trees)-1]
	}
	planned, prepared, corpus := planOf(attempts), another(), another()
	planned.Tasks[0].Workspace = another()
	l.memo("prepared", "p", prepared)
	l.memo("corpora", "c", corpus)
	e, snapshots, scored := l.register(planned), map[*notebook.Slot][]filetree.ID{}, map[*notebook.Slot]bool{}
	for attempt := 1; attempt <= attempts; attempt++ {
		own := []filetree.ID{another(), another()}
		slot := l.work(e, "control", attempt, prepared, own...)
		switch snapshots[slot] = own; random.IntN(6) {
		case 0:
		case 1:
			require.NoError(t, slot.Save(&notebook.Record{Trial: notebook.Trial{Outcome: transcript.Invalid, Ended: time.Now().Add(-99 * day)}}))
		default:
			scored[slot] = true
			l.score(slot, time.Duration(random.IntN(9))*day+time.Hour)
		}
	}
	stray := l.tree("stray", another())
	before, err := e.Results()
	require.NoError(t, err)

	size := l.collect(Job{DryRun: true}).KeptBytes - random.Int64N(9000)
	for _, job := range []Job{{OlderThan: new(time.Duration(4+random.IntN(6)) * day)}, {MaxSize: &size}} {
		job.DryRun = true
		foreseen := l.collect(job)
		job.DryRun, foreseen.DryRun = false, false
		require.Equal(t, foreseen, l.collect(job))
		require.Zero(t, l.collect(job).FreedBytes)
		if _, total := l.sizes(); l.Bucket == nil {
			require.Equal(t, foreseen.KeptBytes, total)
		}
		l.requireWhole(prepared, corpus, planned.Tasks[0].Workspace)
		for slot, own := range snapshots {
			gone, err := slot.Freed()
			require.NoError(t, err)
			if require.False(t, gone && !scored[slot]); !gone {
				l.requireWhole(own...)
			}
		}
	}
	require.Error(t, l.extracts(stray))
	after, err := e.Results()
	require.NoError(t, err)
	require.Equal(t, before, after)
}

func TestTheOldestTrialsGoFirst(t *testing.T) {
	inBoth(t, func(t *testing.T, l testLab) {
		e := l.register(planOf(5))
		for i, age := range []time.Duration{2, 40, 1, 3, 50} {
			l.score(l.work(e, "control", i+1, "", l.tree(strings.Repeat(fmt.Sprint(i), 10_000))), age*day)
		}
		require.Empty(t, l.collect(Job{}).Trials)
		aged := l.collect(Job{OlderThan: new(30 * day)})
		require.Equal(t, []string{"e/t/control/5", "e/t/control/2"}, aged.Trials)
		require.Empty(t, l.collect(Job{MaxSize: &aged.KeptBytes}).Trials)
		sized := l.collect(Job{MaxSize: new(aged.KeptBytes - 15_000)})
		require.Equal(t, []string{"e/t/control/4", "e/t/control/1"}, sized.Trials)
		require.False(t, sized.TooLarge)
		require.True(t, l.collect(Job{MaxSize: new(int64(0))}).TooLarge)
	})
}

func TestATrialThatLosesNothingIsNotFreed(t *testing.T) {
	l := inFolder(t)
	prepared := l.tree("prepared")
	l.memo("prepared", "p", prepared)
	l.score(l.work(l.register(planOf(1)), "control", 1, prepared, prepared), day)
	require.Empty(t, l.collect(everything).Trials)
}

func TestEveryPlanKeepsItsTrees(t *testing.T) {
	l := inFolder(t)
	planned, docs, step := planOf(1), l.tree("docs"), l.tree("step")
	planned.Arms[0].Toolbox.Files = []experiments.GivenFile{{Folder: docs}}
	planned.Tasks[0].Prepare = []tasks.Step{{Files: []tasks.Placement{{Tree: step}}}}
	l.register(planned)
	l.register(planOf(1))
	l.collect(everything)
	l.requireWhole(docs, step)
}

func TestATrialStaysUntilItsForksAreScored(t *testing.T) {
	l := inFolder(t)
	planned := planOf(2, "forked")
	planned.Design.Fork = true
	e := l.register(planned)
	first, second := l.work(e, "control", 1, "", l.tree("1")), l.work(e, "control", 2, "", l.tree("2"))
	l.score(first, day)
	l.score(second, day)
	require.Empty(t, l.collect(everything).Trials)

	derived, err := second.Branch(notebook.WhatIf{From: planned, Arm: "forked", Attempts: 1})
	require.NoError(t, err)
	picked := l.register(derived)
	l.score(l.work(e, "forked", 1, "", l.tree("3")), 2*day)
	l.score(l.work(e, "forked", 2, "", l.tree("4")), 3*day)
	require.Equal(t, []string{"e/t/forked/2", "e/t/forked/1", "e/t/control/1"}, l.collect(everything).Trials)
	l.score(l.work(picked, "forked", 1, "", l.tree("5")), 2*day)
	require.Equal(t, []string{derived.Name + "/t/forked/1", "e/t/control/2"}, l.collect(everything).Trials)

	planned.Tasks[0].Attempts = 3
	planned.Arms = append(planned.Arms, experiments.Arm{Name: "whole"})
	_, err = l.Draft(planned)
	require.NoError(t, err, "new attempts, and an arm that no control watched, need no old snapshot")
	planned.Arms = append(planned.Arms, experiments.Arm{Name: "late", FromTicket: 2})
	planned.LinkToControl()
	_, err = l.Draft(planned)
	require.ErrorContains(t, err, "freed the files of e/t/control/1, so the arm late cannot be forked")
}

func TestAReadiedMemoGoesWithItsTree(t *testing.T) {
	l := inFolder(t)
	planned, steps := planOf(2), []tasks.Step{{Run: "make"}}
	planned.Tasks[0].Tickets[1].Prepare = steps
	e := l.register(planned)
	done, open, needed := l.tree("done"), l.tree("open"), l.tree("needed")
	l.score(l.work(e, "control", 1, "", done), day)
	l.work(e, "control", 2, "", open)
	keyAfter := func(before filetree.ID) string { return digest.Of([]string{string(before), digest.Of(steps)}) }
	l.memo("readied", keyAfter(done), l.tree("spare"))
	memo := l.memo("readied", keyAfter(open), needed)
	l.collect(everything)
	require.False(t, memo.Has(keyAfter(done)))
	require.True(t, memo.Has(keyAfter(open)))
	l.requireWhole(needed)
}

func TestWhatCannotBeReadStopsItBeforeAnyRemoval(t *testing.T) {
	for _, pattern := range []string{"experiments/e/plan-1.json", "experiments/e/trials/*", "experiments/e/work/*/ticket-1.json", "experiments/e/work/*/ticket-1.jsonl", "prepared/*", "objects/objects/KEPT"} {
		t.Run(pattern, func(t *testing.T) {
			l := inFolder(t)
			kept := l.tree("kept")
			l.memo("prepared", "p", kept)
			l.score(l.work(l.register(planOf(1)), "control", 1, kept, l.tree("work")), day)
			paths, err := filepath.Glob(filepath.Join(l.Dir, strings.Replace(pattern, "KEPT", string(kept), 1)))
			require.NoError(t, err)
			put(t, paths[0], "{broken\n")
			before, _ := l.sizes()
			_, err = everything.Run(t.Context(), l.Lab)
			require.ErrorContains(t, err, filepath.Base(paths[0]))
			after, _ := l.sizes()
			require.Equal(t, before, after)
		})
	}
}

func TestRecordsBehindALinkStopIt(t *testing.T) {
	for _, dir := range []string{"experiments", "experiments/e", "experiments/e/work", "prepared"} {
		l, moved := inFolder(t), filepath.Join(t.TempDir(), "moved")
		l.memo("prepared", "p", l.tree("kept"))
		l.work(l.register(planOf(1)), "control", 1, "", l.tree("work"))
		require.NoError(t, os.Rename(filepath.Join(l.Dir, dir), moved))
		require.NoError(t, os.Symlink(moved, filepath.Join(l.Dir, dir)))
		_, err := Job{}.Run(t.Context(), l.Lab)
		require.ErrorContains(t, err, "is a link")
	}
}

func TestOnlySpareLocalFilesGo(t *testing.T) {
	l := inFolder(t)
	for _, name := range []string{"cache/a/b", "boots/earlier/x", "temporal/e/db", "trash/half", "logs/one.log", "indexes/paid"} {
		put(t, l.Local(name), "12345")
	}
	require.EqualValues(t, 15, l.collect(Job{}).FreedBytes)
	left, _ := l.sizes()
	delete(left, filepath.Join(l.Dir, "lab.json"))
	require.Equal(t, map[string]int64{l.Local("logs/one.log"): 5, l.Local("indexes/paid"): 5}, left)
}

func TestTheDraftsOfDeadProcessesGo(t *testing.T) {
	l, ended := inFolder(t), exec.Command("true")
	require.NoError(t, ended.Run())
	dead, live := fmt.Sprintf(".nightlab-scratch-%d-a", ended.Process.Pid), filepath.Join(l.Files.ScratchDir(), process.ScratchPrefix())
	for _, path := range []string{filepath.Join(l.Dir, dead), filepath.Join(l.Files.ScratchDir(), dead), live} {
		put(t, path, "12345")
	}
	require.EqualValues(t, 10, l.collect(Job{}).FreedBytes)
	left, _ := l.sizes()
	delete(left, filepath.Join(l.Dir, "lab.json"))
	require.Equal(t, map[string]int64{live: 5}, left)
}

func TestWorkspacesGoOnlyWhenAskedAndBeforeAnySnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		job  Job
		goes bool
	}{
		"no flag":         {Job{}, false},
		"an age":          {Job{OlderThan: new(30 * day)}, false},
		"within the size": {Job{MaxSize: new(int64(10e6))}, false},
		"over the size":   {Job{MaxSize: new(int64(50e3))}, true},
		"the flag":        {Job{Workspaces: true}, true},
		"a dry run":       {Job{Workspaces: true, DryRun: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := inFolder(t)
			e, scored, unfinished := l.register(planOf(2)), l.tree("scored"), l.tree("unfinished")
			l.score(l.work(e, "control", 1, "", scored), day)
			l.work(e, "control", 2, "", unfinished)
			workspaces, err := environment.Workspaces(l.Lab)
			require.NoError(t, err)
			log := filepath.Join(workspaces, "e", "trial", "debug.log")
			put(t, log, strings.Repeat("y", 100e3))
			require.NoError(t, os.Truncate(log, 50<<30)) // the hole takes no room, and must not count

			require.Empty(t, l.collect(c.job).Trials)
			require.Equal(t, c.goes, !hostpath.ExistsOrIsLink(log))
			l.requireWhole(scored, unfinished)
		})
	}
}

func TestAgesAndSizes(t *testing.T) {
	for text, want := range map[string]time.Duration{"30d": 30 * day, "30D": 30 * day, "1.5d": 36 * time.Hour, "2w1d12h": 15*day + 12*time.Hour, "90m": 90 * time.Minute, "0": 0} {
		age, err := ParseAge(text)
		require.NoError(t, err)
		require.Equal(t, want, age, text)
	}
	for _, text := range []string{"", "30", "-1d", "1d-2h", "6M", "d", "1..d", "999999d", "30 days"} {
		_, err := ParseAge(text)
		require.Error(t, err, text)
	}
	for text, want := range map[string]int64{"50GB": 50e9, "50gb": 50e9, "50 GiB": 50 << 30, "1.5gib": 3 << 29, "2T": 2e12, "0": 0} {
		size, err := ParseSize(text)
		require.NoError(t, err)
		require.Equal(t, want, size, text)
	}
	for _, text := range []string{"", "50", "-1GB", "0,5GB", "GB", "10EB", "50%"} {
		_, err := ParseSize(text)
		require.Error(t, err, text)
	}
}
