// Package gc frees space in a lab. It never removes a record.
package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/analysis/results/freed"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/inventory"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Job is one collection. With no limit, it removes only what nothing needs.
type Job struct {
	OlderThan *time.Duration
	MaxSize   *int64
	// Workspaces frees those of unfinished trials. A full disk implies it, and so does a folder that is over MaxSize.
	Workspaces bool
	// Grace is how long a bucket keeps what a worker that was cut off may still rely on.
	Grace  time.Duration
	DryRun bool
}

// collection is the state of one Job on one lab.
type collection struct {
	Job
	lab       *notebook.Lab
	inventory *inventory.Inventory
	ranking   *filetree.Ranking
	scored    []candidate
	local     localFiles
	cutoff    filetree.Rank // everything ranked at or below this is removed
}

// Run reads everything before it removes anything. The lab stays consistent wherever it is interrupted.
func (j Job) Run(ctx context.Context, lab *notebook.Lab) (_ freed.Result, err error) {
	began := time.Now()
	c, settled := &collection{Job: j, lab: lab}, began.Add(-j.Grace)
	if lab.Bucket == nil || j.Grace == 0 {
		settled = never // no grace period: in a folder, the lock keeps all writers out
	}
	if c.inventory, err = inventory.Take(ctx, lab, settled); err != nil {
		return freed.Result{}, err
	}
	defer func() { err = errors.Join(err, c.inventory.Close()) }()
	if err := c.decide(ctx, began, settled); err != nil {
		return freed.Result{}, fmt.Errorf("%w\ngc removed nothing", err)
	}
	outcome := c.outcome()
	if !j.DryRun {
		err = c.remove(ctx, &outcome)
	}
	return outcome, err
}

var never = time.Unix(1<<40, 0)

func (c *collection) decide(ctx context.Context, now, settled time.Time) (err error) {
	if err := c.rank(ctx, settled); err != nil {
		return err
	}
	if c.local, err = surveyLocal(c.lab); err != nil {
		return err
	}
	if c.OlderThan != nil {
		c.cutoff = max(filetree.Unwanted, rankAt(now.Add(-*c.OlderThan)))
	}
	// Workspaces go before any snapshot does, since the work in them can be done again.
	if environment.DiskFull(c.lab) != nil || c.lab.Bucket == nil && c.outcome().TooLarge {
		c.Workspaces = true
	}
	if c.MaxSize != nil {
		c.cutToSize()
	}
	return c.ranking.CheckAbove(c.cutoff)
}

// cutToSize raises the cutoff past as few of the oldest trials as it takes to reach MaxSize, or past all that free anything.
func (c *collection) cutToSize() {
	amounts := c.ranking.Amounts()
	excess := c.outcome().KeptBytes - *c.MaxSize
	for _, one := range c.scored {
		if amount := amounts[one.rank]; excess > 0 && one.rank > c.cutoff && amount.Files > 0 {
			c.cutoff, excess = one.rank, excess-amount.Bytes
		}
	}
}

// trialsToFree lists the trials that lose a snapshot at this cutoff, oldest first.
func (c *collection) trialsToFree() []*inventory.Work {
	lost := lists.Filter(c.scored, func(one candidate) bool { return one.rank <= c.cutoff && !c.ranking.Outranks(one.snapshots, c.cutoff) })
	return lists.Map(lost, func(one candidate) *inventory.Work { return one.work })
}

// staleMemos lists the memos that name a tree that is about to be removed.
func (c *collection) staleMemos() []*inventory.Memo {
	return lists.Filter(c.inventory.Memos, func(memo *inventory.Memo) bool {
		return followsSnapshots(memo) && slices.ContainsFunc(memo.Trees, func(id filetree.ID) bool { return c.ranking.RankOf(id) <= c.cutoff })
	})
}

func (c *collection) imageExpired(image string) bool { return c.ranking.Links()[image] <= c.cutoff }

func (c *collection) outcome() freed.Result {
	items := map[freed.Kind]*freed.Item{}
	count := func(kind freed.Kind, goes bool, amount filetree.Amount) {
		if goes {
			items[kind].Freed = items[kind].Freed.Plus(amount)
		} else {
			items[kind].Kept = items[kind].Kept.Plus(amount)
		}
	}
	o := freed.Result{DryRun: c.DryRun, MaxSize: c.MaxSize, Items: lists.Map(freed.Kinds, func(kind freed.Kind) freed.Item { return freed.Item{Kind: kind} })}
	for i, item := range o.Items {
		items[item.Kind] = &o.Items[i]
	}
	for rank, amount := range c.ranking.Amounts() {
		count(kindOf(rank), rank <= c.cutoff, amount)
	}
	count(freed.Records, false, c.inventory.Records)
	count(freed.Leftovers, true, c.inventory.Leftovers)
	for _, memo := range c.staleMemos() {
		count(freed.Leftovers, true, filetree.Amount{Files: 1, Bytes: memo.Size})
		count(freed.Records, false, filetree.Amount{Files: -1, Bytes: -memo.Size})
	}
	count(freed.Local, true, c.local.spare)
	count(freed.Local, false, c.local.kept)
	if c.Workspaces || c.lab.Bucket == nil { // what stays on this machine is no part of a bucket's size
		count(freed.Workspaces, c.Workspaces, c.local.workspaces)
	}
	for _, item := range o.Items {
		o.FreedBytes, o.KeptBytes = o.FreedBytes+item.Freed.Bytes, o.KeptBytes+item.Kept.Bytes
	}
	o.TooLarge = c.MaxSize != nil && o.KeptBytes > *c.MaxSize
	o.Trials = lists.OrEmpty(lists.Map(c.trialsToFree(), func(work *inventory.Work) string { return work.ID.String() }))
	o.Images = len(lists.Filter(slices.Collect(maps.Keys(c.ranking.Links())), c.imageExpired))
	return o
}

// remove deletes each reference before the thing that it refers to.
func (c *collection) remove(ctx context.Context, outcome *freed.Result) error {
	paths := c.local.sparePaths
	if c.Workspaces {
		paths = append(paths, c.local.workspacesDir)
	}
	if err := filetree.RemoveByWayOf(c.local.trash, paths...); err != nil {
		return err
	}
	if err := parallel.Each(ctx, c.trialsToFree(), (*inventory.Work).MarkFreed); err != nil {
		return err
	}
	if err := parallel.Each(ctx, c.staleMemos(), c.inventory.Forget); err != nil {
		return err
	}
	if len(c.ranking.Links()) > 0 {
		if err := environment.ReleaseImages(ctx, c.lab, c.imageExpired); err != nil && outcome.Images > 0 {
			outcome.Images, outcome.Warnings = 0, []string{"No Docker image was released, because " + err.Error() + ". The next gc with an engine releases them."}
		}
	}
	if err := c.ranking.Sweep(ctx, c.cutoff); err != nil {
		return err
	}
	return c.inventory.RemoveLeftovers(ctx)
}
