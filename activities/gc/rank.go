package gc

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/analysis/results/freed"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/inventory"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// A scored trial's snapshots are ranked by the time of its score, so a limit on age or on
// size becomes one cutoff. These ranks are higher than any time.
const (
	forTasks = filetree.Needed - iota
	forUnfinished
	forRecent
)

// followsSnapshots reports whether a memo is removed along with its trees. Every other kind of memo keeps its trees alive.
func followsSnapshots(memo *inventory.Memo) bool {
	return memo.Kind == notebook.ReadiedMemos || memo.Kind == notebook.ImageMemos
}

func rankAt(moment time.Time) filetree.Rank { return filetree.Rank(moment.UnixMicro()) }

func kindOf(rank filetree.Rank) freed.Kind {
	switch rank {
	case forTasks:
		return freed.Tasks
	case forUnfinished:
		return freed.Unfinished
	case forRecent, filetree.Unwanted:
		return freed.Unreferenced
	}
	return freed.Snapshots
}

// candidate is a trial whose snapshots may go.
type candidate struct {
	work      *inventory.Work
	rank      filetree.Rank
	snapshots filetree.Marked
}

// rank gives every object the rank of whatever needs it most.
func (c *collection) rank(ctx context.Context, settled time.Time) (err error) {
	if c.ranking, err = filetree.NewRanking(ctx, c.inventory.Objects(), settled, workspace.IsImageLink, c.treesByKey(notebook.ImageMemos)); err != nil {
		return err
	}
	c.ranking.Mark(forTasks, filetree.IDsIn(c.inventory.Plans)...)
	var prepared []filetree.ID
	for _, memo := range c.inventory.Memos {
		if !followsSnapshots(memo) {
			prepared = append(prepared, lists.Filter(memo.Trees, c.ranking.Has)...)
		}
	}
	unfinished, err := c.claimTrials(ctx)
	if err != nil {
		return err
	}
	c.ranking.Mark(forTasks, append(c.readiedFrom(prepared), prepared...)...)
	c.ranking.Mark(forUnfinished, c.readiedFrom(unfinished)...)
	return c.ranking.Finish(ctx, forRecent)
}

// claimTrials ranks every trial's snapshots, and returns those that unfinished trials may resume from.
func (c *collection) claimTrials(ctx context.Context) (unfinished []filetree.ID, err error) {
	var adding sync.Mutex
	err = parallel.Each(ctx, c.inventory.Works, func(work *inventory.Work) error {
		if work.Freed {
			return nil
		}
		snapshots, err := c.inventory.Snapshots(work)
		adding.Lock()
		defer adding.Unlock()
		if rank := rankAt(work.Scored); rank > filetree.Unwanted && !work.Awaited {
			c.scored = append(c.scored, candidate{work, rank, c.ranking.Mark(rank, snapshots...)})
		} else {
			c.ranking.Mark(forUnfinished, snapshots...)
			unfinished = append(unfinished, snapshots...)
		}
		return err
	})
	slices.SortFunc(c.scored, func(a, b candidate) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return strings.Compare(a.work.ID.String(), b.work.ID.String())
	})
	return unfinished, err
}

func (c *collection) treesByKey(kind string) map[string]filetree.ID {
	trees := map[string]filetree.ID{}
	for _, memo := range c.inventory.Memos {
		if memo.Kind == kind && len(memo.Trees) > 0 {
			trees[memo.Key] = memo.Trees[0]
		}
	}
	return trees
}

// readiedFrom finds the snapshots that any ticket's setup made from these. Until that ticket is graded, only a memo names them.
func (c *collection) readiedFrom(snapshots []filetree.ID) (found []filetree.ID) {
	readied, steps := c.treesByKey(notebook.ReadiedMemos), map[string]bool{}
	for _, plan := range c.inventory.Plans {
		for _, task := range plan.Experiment.Tasks {
			for _, ticket := range task.Tickets {
				if len(ticket.Prepare) > 0 {
					steps[digest.Of(ticket.Prepare)] = true
				}
			}
		}
	}
	for step := range steps {
		for _, before := range snapshots {
			if tree, known := readied[notebook.ReadiedKey(before, step)]; known && c.ranking.Has(tree) {
				found = append(found, tree)
			}
		}
	}
	return found
}
