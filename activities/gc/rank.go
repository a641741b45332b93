package gc

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/analysis/report/freed"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// A scored trial's snapshots have the time of its score for a rank, so an age and
// a size both come down to one cut. These ranks are above any time.
const (
	forTasks = filetree.Needed - iota
	forUnfinished
	forYouth
)

// followsSnapshots holds for a memo that stays for as long as its trees do. Every other kind keeps its trees.
func followsSnapshots(memo *notebook.StoredMemo) bool {
	return memo.Kind == notebook.ReadiedMemos || memo.Kind == notebook.ImageMemos
}

func rankAt(moment time.Time) filetree.Rank { return filetree.Rank(moment.UnixMicro()) }

func kindOf(rank filetree.Rank) freed.Kind {
	switch rank {
	case forTasks:
		return freed.Tasks
	case forUnfinished:
		return freed.Unfinished
	case forYouth, filetree.Unwanted:
		return freed.Unnamed
	}
	return freed.Snapshots
}

// candidate is a trial whose snapshots may go.
type candidate struct {
	work      *notebook.Work
	rank      filetree.Rank
	snapshots filetree.Claimed
}

// rank gives every object the rank of whatever needs it most.
func (c *collection) rank(ctx context.Context, settled time.Time) (err error) {
	if c.census, err = filetree.Count(ctx, c.stock.Objects(), settled, workspace.IsImageLink, c.treesByKey(notebook.ImageMemos)); err != nil {
		return err
	}
	c.census.Claim(forTasks, filetree.IDsIn(c.stock.Plans)...)
	var prepared []filetree.ID
	for _, memo := range c.stock.Memos {
		if !followsSnapshots(memo) {
			prepared = append(prepared, lists.Filter(memo.Trees, c.census.Has)...)
		}
	}
	unfinished, err := c.claimTrials(ctx)
	if err != nil {
		return err
	}
	c.census.Claim(forTasks, append(c.readiedFrom(prepared), prepared...)...)
	c.census.Claim(forUnfinished, c.readiedFrom(unfinished)...)
	return c.census.Finish(ctx, forYouth)
}

// claimTrials gives the snapshots that trials may yet go on from.
func (c *collection) claimTrials(ctx context.Context) (unfinished []filetree.ID, err error) {
	var adding sync.Mutex
	err = parallel.Each(ctx, c.stock.Works, func(work *notebook.Work) error {
		if work.Freed {
			return nil
		}
		snapshots, err := c.stock.Snapshots(work)
		adding.Lock()
		defer adding.Unlock()
		if rank := rankAt(work.Scored); rank > filetree.Unwanted && !work.Awaited {
			c.scored = append(c.scored, candidate{work, rank, c.census.Claim(rank, snapshots...)})
		} else {
			c.census.Claim(forUnfinished, snapshots...)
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
	for _, memo := range c.stock.Memos {
		if memo.Kind == kind && len(memo.Trees) > 0 {
			trees[memo.Key] = memo.Trees[0]
		}
	}
	return trees
}

// readiedFrom finds what any ticket's own steps made of these snapshots. Until
// that ticket is graded, only a memo names it.
func (c *collection) readiedFrom(snapshots []filetree.ID) (found []filetree.ID) {
	readied, steps := c.treesByKey(notebook.ReadiedMemos), map[string]bool{}
	for _, plan := range c.stock.Plans {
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
			if tree, known := readied[notebook.ReadiedKey(before, step)]; known && c.census.Has(tree) {
				found = append(found, tree)
			}
		}
	}
	return found
}
