package filetree

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Amount is a number of files, and their size.
type Amount struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Files + b.Files, a.Bytes + b.Bytes} }

// Amounts gives how much has each rank.
func (c *Census) Amounts() map[Rank]Amount {
	amounts := map[Rank]Amount{}
	for i := range c.objects {
		o := &c.objects[i]
		amounts[o.rank] = amounts[o.rank].Plus(Amount{1, o.size})
	}
	return amounts
}

// RankOf gives a folder's rank. One that the store lacks is Unwanted, and the empty one Needed.
func (c *Census) RankOf(id ID) Rank {
	if i, found := c.find(string(id)); found {
		return c.objects[i].rank
	}
	if id == "" {
		return Needed
	}
	return Unwanted
}

// Outranks reports whether all the claimed folders are above a rank.
func (c *Census) Outranks(claimed Claimed, rank Rank) bool {
	return !claimed.missing && !slices.ContainsFunc(claimed.folders, func(i int32) bool { return c.objects[i].rank <= rank })
}

// Links gives the rank of each target of the links that Count was to pick. The caller must not change it.
func (c *Census) Links() map[string]Rank { return c.links }

// SoundAbove fails if a folder above the rank is missing or damaged. What it held would pass for Unwanted.
func (c *Census) SoundAbove(rank Rank) error {
	for ref, fault := range c.faults {
		if fault.rank > rank {
			return fmt.Errorf("%s%s is %s, and lists files that must stay; restore it from a backup", remoteObjects, ref, fault.what)
		}
	}
	return nil
}

// Sweep removes every object up to a rank. A listing goes before all that it
// names, so wherever it stops, each listing that is left has its whole folder.
func (c *Census) Sweep(ctx context.Context, upTo Rank) error {
	remove := func(i int32) error { return c.source.Remove(c.name(i)) }
	folders := c.where(func(o *counted) bool { return o.rank <= upTo && o.folder })
	holders := make([]int32, len(c.objects))
	for _, folder := range folders {
		for _, inner := range c.inside[folder] {
			holders[inner]++
		}
	}
	level := slices.DeleteFunc(folders, func(i int32) bool { return holders[i] > 0 })
	for len(level) > 0 {
		if err := parallel.Each(ctx, level, remove); err != nil {
			return err
		}
		var next []int32
		for _, folder := range level {
			for _, inner := range c.inside[folder] {
				if holders[inner]--; holders[inner] == 0 && c.objects[inner].rank <= upTo {
					next = append(next, inner)
				}
			}
		}
		level = next
	}
	return parallel.Each(ctx, c.where(func(o *counted) bool { return o.rank <= upTo && !o.folder }), remove)
}
