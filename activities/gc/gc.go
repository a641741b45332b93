// Package gc frees space in a lab. It never removes a record.
package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/analysis/report/freed"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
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

// collection is a Job at work on a lab.
type collection struct {
	Job
	lab    *notebook.Lab
	stock  *notebook.Stock
	census *filetree.Census
	scored []candidate
	local  localFiles
	cut    filetree.Rank // all up to this goes
}

// Run reads everything before it removes anything. Wherever it stops, the lab is sound.
func (j Job) Run(ctx context.Context, lab *notebook.Lab) (_ freed.Outcome, err error) {
	began := time.Now()
	c, settled := &collection{Job: j, lab: lab}, began.Add(-j.Grace)
	if lab.Bucket == nil || j.Grace == 0 {
		settled = never // a folder's lock leaves no doubt
	}
	if c.stock, err = lab.TakeStock(ctx, settled); err != nil {
		return freed.Outcome{}, err
	}
	defer func() { err = errors.Join(err, c.stock.Close()) }()
	if err := c.decide(ctx, began, settled); err != nil {
		return freed.Outcome{}, fmt.Errorf("%w\ngc removed nothing", err)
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
		c.cut = max(filetree.Unwanted, rankAt(now.Add(-*c.OlderThan)))
	}
	// Workspaces go before any snapshot does, since the work in them can be done again.
	if machine.DiskFull(c.lab) != nil || c.lab.Bucket == nil && c.outcome().TooLarge {
		c.Workspaces = true
	}
	if c.MaxSize != nil {
		c.cutToSize()
	}
	return c.census.SoundAbove(c.cut)
}

// cutToSize takes as few of the oldest trials as will do, or all that free anything.
func (c *collection) cutToSize() {
	amounts := c.census.Amounts()
	excess := c.outcome().KeptBytes - *c.MaxSize
	for _, one := range c.scored {
		if amount := amounts[one.rank]; excess > 0 && one.rank > c.cut && amount.Files > 0 {
			c.cut, excess = one.rank, excess-amount.Bytes
		}
	}
}

// losers are the trials that the cut takes a snapshot from, oldest first.
func (c *collection) losers() []*notebook.Work {
	lost := lists.Filter(c.scored, func(one candidate) bool { return one.rank <= c.cut && !c.census.Outranks(one.snapshots, c.cut) })
	return lists.Map(lost, func(one candidate) *notebook.Work { return one.work })
}

// staleMemos would be left naming a tree that is gone.
func (c *collection) staleMemos() []*notebook.StoredMemo {
	return lists.Filter(c.stock.Memos, func(memo *notebook.StoredMemo) bool {
		return followsSnapshots(memo) && slices.ContainsFunc(memo.Trees, func(id filetree.ID) bool { return c.census.RankOf(id) <= c.cut })
	})
}

func (c *collection) imageIsOver(image string) bool { return c.census.Links()[image] <= c.cut }

func (c *collection) outcome() freed.Outcome {
	items := map[freed.Kind]*freed.Item{}
	count := func(kind freed.Kind, goes bool, amount filetree.Amount) {
		if goes {
			items[kind].Freed = items[kind].Freed.Plus(amount)
		} else {
			items[kind].Kept = items[kind].Kept.Plus(amount)
		}
	}
	o := freed.Outcome{DryRun: c.DryRun, MaxSize: c.MaxSize, Items: lists.Map(freed.Kinds, func(kind freed.Kind) freed.Item { return freed.Item{Kind: kind} })}
	for i, item := range o.Items {
		items[item.Kind] = &o.Items[i]
	}
	for rank, amount := range c.census.Amounts() {
		count(kindOf(rank), rank <= c.cut, amount)
	}
	count(freed.Records, false, c.stock.Records)
	count(freed.Leftovers, true, c.stock.Leftovers)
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
	o.Trials = lists.OrEmpty(lists.Map(c.losers(), func(work *notebook.Work) string { return work.ID.String() }))
	o.Images = len(lists.Filter(slices.Collect(maps.Keys(c.census.Links())), c.imageIsOver))
	return o
}

// remove takes away what names a thing before the thing itself.
func (c *collection) remove(ctx context.Context, outcome *freed.Outcome) error {
	paths := c.local.sparePaths
	if c.Workspaces {
		paths = append(paths, c.local.workspacesDir)
	}
	if err := filetree.RemoveByWayOf(c.local.trash, paths...); err != nil {
		return err
	}
	if err := parallel.Each(ctx, c.losers(), (*notebook.Work).MarkFreed); err != nil {
		return err
	}
	if err := parallel.Each(ctx, c.staleMemos(), c.stock.Forget); err != nil {
		return err
	}
	if len(c.census.Links()) > 0 {
		if err := machine.ReleaseImages(ctx, c.lab, c.imageIsOver); err != nil && outcome.Images > 0 {
			outcome.Images, outcome.Warnings = 0, []string{"No Docker image was released, because " + err.Error() + ". The next gc with an engine releases them."}
		}
	}
	if err := c.census.Sweep(ctx, c.cut); err != nil {
		return err
	}
	return c.stock.RemoveLeftovers(ctx)
}
