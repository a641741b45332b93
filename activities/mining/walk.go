package mining

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A larger change is several tickets, or a move of code.
const (
	maxCodeFiles    = 20
	maxChangedLines = 600
)

// Past these runs of failures, the cause is the machine or the setup, and not the commits.
var maxInARow = map[cause]int{unready: 3, testsBroken: 8}

// walk goes through the history, proving several commits at once and taking their results in order.
type walk struct {
	*Miner
	history []string
	summary Summary

	found    int         // the tasks met so far, old and new
	unused   []candidate // good commits that are in no chain yet, newest first
	doubtful []*attempt  // the latest failures in a row that may be the machine's
}

// candidate is a commit that changes code and tests.
type candidate struct {
	*draft.Commit
	digest string // of its changed lines
}

// attempt is the proof of one task.
type attempt struct {
	commits []candidate
	done    chan struct{}
	outcome Outcome
	err     error
}

func (w *walk) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	slots := make(chan struct{}, w.Jobs)
	var pending []*attempt
	for {
		for len(pending) < 2*w.Jobs && w.found+(len(pending)+w.Tickets-1)/w.Tickets < w.Tasks && w.summary.Commits < len(w.history) {
			next, err := w.next(ctx)
			if err != nil {
				return err
			}
			if next == nil {
				continue
			}
			pending = append(pending, next)
			running.Go(func() {
				defer close(next.done)
				slots <- struct{}{}
				defer func() { <-slots }()
				if next.err == nil {
					w.try(ctx, next)
				}
			})
		}
		if len(pending) == 0 || w.found >= w.Tasks {
			w.summary.Exhausted = w.found < w.Tasks
			if len(w.doubtful) > 0 && w.found+w.summary.ToEdit+len(w.unused) == 0 {
				return w.giveUp()
			}
			return w.endDoubt(false)
		}
		<-pending[0].done
		if err := w.take(ctx, pending[0]); err != nil {
			return err
		}
		pending = pending[1:]
		w.OnEstimate(w.summary.Added + min(w.Tasks-w.found, len(pending)+(len(w.history)-w.summary.Commits)*(w.found+1)/w.summary.Commits))
	}
}

// next reads the next commit. It returns nil for one that was tried before, or that does not change code and tests.
func (w *walk) next(ctx context.Context) (*attempt, error) {
	hash := w.history[w.summary.Commits]
	w.summary.Commits++
	if short := draft.Short(hash); w.log.status[short] != "" {
		if w.log.leads[short] {
			w.found++
		}
		return nil, nil
	}
	commit, err := w.repository.Commit(ctx, hash)
	if errors.As(err, new(*draft.UnfitError)) || err == nil && len(commit.CodeFiles()) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	digest, lines, err := commit.CodeChange(ctx)
	next := &attempt{commits: []candidate{{commit, digest}}, done: make(chan struct{})}
	switch files, same := len(commit.CodeFiles()), w.log.changes[digest]; {
	case files > maxCodeFiles || lines > maxChangedLines:
		next.err = drop("it is too large for one ticket: %d changed lines of code, in %d files", lines, files)
	case same != "":
		next.commits[0].digest = "-" // or the log would take it for the first
		next.err = drop("it makes the same change as %s", same)
	default:
		w.log.changes[digest] = draft.Short(hash)
	}
	return next, err
}

func (w *walk) try(ctx context.Context, a *attempt) {
	a.outcome, a.err = w.prove(ctx, a.drafted(), len(a.commits) == w.Tickets)
}

func (a *attempt) drafted() []*draft.Commit {
	return lists.Map(a.commits, func(c candidate) *draft.Commit { return c.Commit })
}

// take acts on a finished attempt at one commit.
func (w *walk) take(ctx context.Context, a *attempt) error {
	why, isDrop := errors.AsType[*dropped](a.err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case a.err != nil && !isDrop:
		return a.err
	case isDrop && why.cause != ownFault:
		return w.doubt(a, why)
	case isDrop:
		return w.record(a, true)
	}
	if err := w.endDoubt(true); err != nil {
		return err
	}
	if w.Tickets > 1 && a.outcome.Status == Kept {
		return w.chain(ctx, a.commits[0])
	}
	return w.record(a, true)
}

// doubt holds back a failure that may be the machine's, and ends the walk if there are too many in a row.
func (w *walk) doubt(a *attempt, why *dropped) error {
	w.doubtful = append(w.doubtful, a)
	limit := maxInARow[why.cause]
	if w.found+len(w.unused) > 0 { // things work here, though perhaps not for commits this old
		limit = 2 * maxInARow[testsBroken]
	}
	if len(w.doubtful) < limit {
		return nil
	}
	return w.giveUp()
}

func (w *walk) giveUp() error {
	newest := w.doubtful[0]
	why, _ := errors.AsType[*dropped](newest.err)
	fix := "If the tests need a further step, such as a build, add it with --setup COMMAND. If they need other tools, name an --image."
	if why.cause == unready {
		fix = "Installs use this machine's tools, network and package mirrors. For other tools, name an --image that has them."
	}
	return badinput.Errorf("commit %s cannot be proved, nor can any that was tried after it: %s\n%s\n%s", draft.Short(newest.commits[0].Hash()), why.why, why.output, fix)
}

// endDoubt records the failures that were held back. Broken tests are the commit's own fault only if an older commit's have passed since.
func (w *walk) endDoubt(passedSince bool) error {
	for _, a := range w.doubtful {
		why, _ := errors.AsType[*dropped](a.err)
		if err := w.record(a, passedSince && why.cause == testsBroken); err != nil {
			return err
		}
	}
	w.doubtful = nil
	return nil
}

// chain tries a chain that starts at a good commit, and goes on with the nearest newer ones that build on it.
func (w *walk) chain(ctx context.Context, oldest candidate) error {
	a := &attempt{commits: []candidate{oldest}}
	for _, newer := range slices.Backward(w.unused[max(0, len(w.unused)-3*w.Tickets):]) {
		if len(a.commits) < w.Tickets && slices.ContainsFunc(a.drafted(), newer.BuildsOn) {
			a.commits = append(a.commits, newer)
		}
	}
	w.unused = append(w.unused, oldest)
	if len(a.commits) < w.Tickets {
		return nil
	}
	if w.try(ctx, a); a.err != nil && !errors.As(a.err, new(*dropped)) {
		return a.err
	}
	if a.err == nil {
		w.unused = slices.DeleteFunc(w.unused, func(c candidate) bool { return slices.Contains(a.commits, c) })
	}
	return w.record(a, a.err == nil) // the commits of a failed chain may fit another
}

// record moves a proved task to its folder, and tells the user. If the outcome is final, it is logged, so that no later run tries again.
func (w *walk) record(a *attempt, final bool) error {
	outcome := a.outcome
	if why, isDrop := errors.AsType[*dropped](a.err); isDrop {
		outcome = Outcome{Status: Dropped, Name: draft.TaskName(a.drafted()), Detail: why.why}
	}
	var err error
	switch outcome.Status {
	case Kept:
		w.found, w.summary.Added, err = w.found+1, w.summary.Added+1, w.move(outcome.Name, TasksFolder)
	case ToEdit:
		w.summary.ToEdit, err = w.summary.ToEdit+1, w.move(outcome.Name, ToEditFolder)
	case Dropped:
		w.summary.Dropped++
	}
	for _, c := range a.commits {
		if err == nil && final {
			err = w.log.add(c, outcome)
		}
	}
	w.OnOutcome(outcome)
	return err
}

func (w *walk) move(name, folder string) error {
	if err := os.MkdirAll(filepath.Join(w.Dir, folder), 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(w.Dir, workFolder, name), filepath.Join(w.Dir, folder, name))
}
