package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/freed"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func (p *project) gc(flags ...string) freed.Result {
	p.t.Helper()
	return ask[freed.Result](p, append([]string{"gc", "--format", "json"}, flags...)...)
}

// resultsOf gathers all that gc must leave as it is.
func resultsOf(t *testing.T, p *project) map[string]string {
	to := t.TempDir()
	p.nightlab("export", "--to", to).exits(0)
	all := textsBelow(t, to)
	maps.DeleteFunc(all, func(path, _ string) bool { return strings.HasSuffix(path, ".patch") })
	for path, text := range all {
		all[path] = strings.ReplaceAll(text, "      \"patch\": \"ticket.1.patch\",\n", "")
	}
	for _, command := range []string{"report", "trials --format json", "tasks", "try-rule --when turn==1"} {
		all[command] = p.nightlab(strings.Fields(command)...).exits(0).stdout
	}
	all["page"] = timestamp.ReplaceAllString(servedPage(p, "/"), "")
	return all
}

// moveToBucket has the project go on with a copy of its lab.
func moveToBucket(t *testing.T, p *project) {
	_, env := buckettest.New(t)
	remote, lab := buckettest.Open(t), os.DirFS(p.path(".nightlab"))
	require.NoError(t, fs.WalkDir(lab, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "local/") {
			return err
		}
		text, err := fs.ReadFile(lab, path)
		return errors.Join(err, remote.Put(t.Context(), path, bytes.NewReader(text)))
	}))
	p.env = slices.Concat(p.env, env, []string{"NIGHTLAB_LAB=" + remote.URL()})
}

func TestGCFreesSnapshotsAndKeepsResults(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"folder", "bucket"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, chore)
			const trial, said = "experiment/chore/control/1", "freed the files of"
			p.run(0)
			if place == "bucket" {
				moveToBucket(t, p)
			}
			before := resultsOf(t, p)

			require.Empty(t, p.gc("--grace", "0", "--older-than", "30d", "--max-size", "50gib").Trials)
			dryRun := paragraphsWith(p.nightlab("gc", "--max-size", "1kB", "--dry-run").exits(0).stdout, trial, "cannot be reached")
			// The trials are listed in the order in which they ended.
			p.golden("dry run", strings.NewReplacer("control", "{{arm}}", "polite", "{{arm}}").Replace(dryRun))
			require.Contains(t, p.show(trial).Tickets[0].Diff, "diff --git")
			p.nightlab("shell", trial, "--", "test", "-e", "done").exits(0)
			p.nightlab("regrade", "--rerun", "--dry-run").exits(0)

			require.ElementsMatch(t, []string{trial, "experiment/chore/polite/1"}, p.gc("--older-than", "0s").Trials)
			require.Equal(t, before, resultsOf(t, p))
			p.golden("show", p.nightlab("show", trial).exits(0).stdout)
			require.Contains(t, p.nightlab("report", "--format", "html").exits(0).stdout, said)
			require.Contains(t, servedPage(p, "/trial?id="+trial), said)
			p.golden("export", p.nightlab("export", "--to", "out").exits(0).warnings())
			p.golden("shell", p.nightlab("shell", trial, "--", "true").exits(2).failure())
			p.golden("fork", p.nightlab("fork", trial, "--at-ticket", "1", "--arm", "polite").exits(2).failure())

			p.edit("tasks/chore/task.yaml", "test -e done", "test -f done")
			p.golden("regrade", p.nightlab("regrade").exits(2).failure())
			require.Equal(t, before, resultsOf(t, p))
		})
	}
}

func TestATaskWithItsSnapshotsIsStillRegraded(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.run(0)
	require.Len(t, p.gc("--max-size", "0").Trials, 2)
	p.write(files{"tasks/later/task.yaml": chore["tasks/chore/task.yaml"]})
	p.run(0)
	require.Contains(t, p.show("experiment/later/control/1").Tickets[0].Diff, "diff --git")
	p.edit("tasks/later/task.yaml", "test -e done", "test -e other")
	p.nightlab("regrade", "--no-check").exits(0)
	require.Equal(t, map[string]float64{"chore/control/1": 1, "chore/polite/1": 1, "later/control/1": 0, "later/polite/1": 0}, p.trials().scores())
}

func TestAKilledRunGoesOnAfterGC(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	between := p.shut("between")
	run := p.start()
	between.await(run)
	p.golden("during the run", p.nightlab("gc").exits(2).failure())
	run.stop(syscall.SIGKILL)
	between.open()
	p.golden("after the kill", paragraphsWith(p.nightlab("gc", "--max-size", "0").exits(0).stdout, "nightlab resume"))
	p.remove(".nightlab/local")
	p.run(0)
	requireUndisturbed(p, 1)
}

func TestAForkedArmGoesOnAfterGC(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "")
	held := p.model.hold(func(request) bool { return len(p.glob(".nightlab/experiments/f/trials/*.json")) > 0 })
	run := p.start()
	held.await(run)
	run.stop(syscall.SIGKILL)
	held.open()
	require.Empty(t, p.gc("--max-size", "0").Trials)
	p.run(0)
	require.Equal(t, map[string]float64{"fix/control/1": 0, "fix/nudged/1": 1}, p.trials().scores())
	require.Len(t, p.gc("--max-size", "0").Trials, 2)
}

func TestGCAndOtherCommandsDoNotOverlap(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.run(0)
	const trial = "experiment/chore/control/1"
	inside := p.shut("inside")
	shell := p.nightlab("shell", trial, "--", "bash", "-c", p.fill("{{gate}} inside"))
	inside.await(shell)
	p.golden("gc during a shell", p.nightlab("gc").exits(2).failure())
	inside.open()
	shell.exits(0)

	asGC := flock.New(p.path(".nightlab/local/in-use"))
	require.NoError(t, asGC.Lock())
	for _, command := range []string{"run experiment.yaml", "check experiment.yaml", "resume", "regrade", "shell " + trial, "fork --at-ticket 1 --arm polite " + trial} {
		p.golden("a command during gc", p.nightlab(strings.Fields(command)...).exits(2).failure())
	}
	p.report()
	require.NoError(t, asGC.Close())
	p.golden("size with no unit", p.nightlab("gc", "--max-size", "50").exits(2).failure())
}
