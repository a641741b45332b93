package filetree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Objects is where a store's objects lie, by name. Its methods are safe for concurrent use.
type Objects interface {
	Walk(visit func(name string, size int64, written time.Time) error) error
	Open(name string) (io.ReadCloser, error)
	Remove(name string) error
}

// Rank says how much an object is wanted. An object has the highest rank of any
// folder that holds it, so whatever is above a rank is whole without the rest.
type Rank int64

// The lowest and the highest rank.
const (
	Unwanted Rank = 0
	Needed   Rank = math.MaxInt64
)

// Census ranks every object of a store, and holds about 50 bytes for each.
// A list of a file's pieces counts as a folder. Claim and Has are safe for concurrent use.
type Census struct {
	source  Objects
	isLink  func(Entry) bool
	aliases map[string]ID
	objects []counted // by hash

	mu      sync.Mutex
	pending []int32           // folders whose rank has yet to reach what they hold
	inside  map[int32][]int32 // the folders in each folder that has any
	links   map[string]Rank   // by target
	faults  map[string]fault  // folders that are missing or damaged
}

type counted struct {
	hash            [sha256.Size]byte
	size            int64
	rank            Rank
	young, awaiting bool
	folder, file    bool // how it is named; the same bytes may be both
}

type fault struct {
	rank Rank
	what string
}

// Count lists the objects, all Unwanted so far. Those written after youngSince are young.
//
// A link that isLink picks stands for something kept outside the store, and for the
// folder that aliases gives for its target.
func Count(ctx context.Context, source Objects, youngSince time.Time, isLink func(Entry) bool, aliases map[string]ID) (*Census, error) {
	c := &Census{source: source, isLink: isLink, aliases: aliases, inside: map[int32][]int32{}, links: map[string]Rank{}, faults: map[string]fault{}}
	err := source.Walk(func(name string, size int64, written time.Time) error {
		if hash, valid := parseRef(name); valid {
			c.objects = append(c.objects, counted{hash: hash, size: size, young: written.After(youngSince)})
		}
		return ctx.Err()
	})
	slices.SortFunc(c.objects, func(a, b counted) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return c, err
}

func parseRef(ref string) (hash [sha256.Size]byte, valid bool) {
	if len(ref) != 2*sha256.Size {
		return hash, false
	}
	_, err := hex.Decode(hash[:], []byte(ref))
	return hash, err == nil
}

func (c *Census) name(i int32) string { return hex.EncodeToString(c.objects[i].hash[:]) }

// find reads only hashes, which never change, so it needs no lock.
func (c *Census) find(ref string) (int32, bool) {
	hash, valid := parseRef(ref)
	i, found := sort.Find(len(c.objects), func(i int) int { return bytes.Compare(hash[:], c.objects[i].hash[:]) })
	return int32(i), valid && found
}

// Has reports whether the store has a folder's listing.
func (c *Census) Has(id ID) bool {
	_, found := c.find(string(id))
	return found
}

// Claimed stands for some folders, in less memory than their IDs.
type Claimed struct {
	folders []int32
	missing bool
}

// Claim raises folders to a rank. It reaches what they hold with Finish.
func (c *Census) Claim(rank Rank, ids ...ID) (claimed Claimed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if i, found := c.claim(rank, id); found {
			claimed.folders = append(claimed.folders, i)
		} else if id != "" {
			claimed.missing = true
		}
	}
	return claimed
}

func (c *Census) claim(rank Rank, id ID) (i int32, found bool) {
	if i, found = c.find(string(id)); found {
		c.raise(i, rank, true)
	} else if id != "" {
		c.blame(string(id), rank, "missing")
	}
	return i, found
}

func (c *Census) raise(i int32, rank Rank, folder bool) {
	o := &c.objects[i]
	changed := rank > o.rank || folder && !o.folder
	o.rank, o.folder = max(o.rank, rank), o.folder || folder
	if changed && o.folder && !o.awaiting {
		o.awaiting, c.pending = true, append(c.pending, i)
	}
}

func (c *Census) blame(ref string, rank Rank, what string) {
	c.faults[ref] = fault{max(rank, c.faults[ref].rank), what}
}

// spread hands the rank of each claimed folder to all that it holds.
func (c *Census) spread(ctx context.Context) error {
	for len(c.pending) > 0 {
		level := c.pending
		c.pending = nil
		if err := parallel.Each(ctx, level, c.expand); err != nil {
			return err
		}
	}
	return nil
}

func (c *Census) expand(i int32) error {
	entries, err := c.listing(i)
	if err != nil {
		return err
	}
	files := make([]int32, 0, len(entries))
	for _, e := range entries {
		if e.Kind != File || e.InPieces {
			continue
		}
		if file, found := c.find(e.Ref); found {
			files = append(files, file)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	rank := c.objects[i].rank
	if c.objects[i].awaiting = false; entries == nil {
		c.blame(c.name(i), rank, "damaged")
	}
	var folders []int32
	for _, file := range files {
		c.raise(file, rank, false)
		if c.objects[file].file = true; c.objects[file].folder {
			folders = append(folders, file)
		}
	}
	for _, e := range entries {
		id := e.listing()
		if c.isLink(e) {
			id, c.links[strings.Clone(e.Ref)] = c.aliases[e.Ref], max(rank, c.links[e.Ref])
		}
		if folder, found := c.claim(rank, id); found && e.Kind != Link {
			folders = append(folders, folder)
		}
	}
	if folders != nil {
		c.inside[i] = folders
	}
	return nil
}

var listingStart = regexp.MustCompile(`^[fdlp] [0-7]+ \d+ -?\d+ `)

// listing is nil for an object that is not a sound listing. It reads little of one that is plainly not.
func (c *Census) listing(i int32) (_ []Entry, err error) {
	name := c.name(i)
	body, err := c.source.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, body.Close()) }()
	data := make([]byte, min(c.objects[i].size, 64))
	if _, err := io.ReadFull(body, data); err != nil || !listingStart.Match(data) {
		return nil, err
	}
	whole := bytes.NewBuffer(slices.Grow(data, int(c.objects[i].size)+bytes.MinRead))
	if _, err := whole.ReadFrom(body); err != nil || hashOf(whole.Bytes()) != name {
		return nil, err
	}
	entries, _ := decode(whole.Bytes()) // a file may begin like a listing
	return entries, nil
}

// Finish ranks every object. Young ones that no claim reaches get the given rank,
// since whoever wrote them may be about to name them.
func (c *Census) Finish(ctx context.Context, young Rank) error {
	if err := c.spread(ctx); err != nil {
		return err
	}
	strays := c.where(func(o *counted) bool { return !o.folder && !o.file })
	err := parallel.Each(ctx, strays, func(i int32) error {
		entries, err := c.listing(i)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.objects[i].young {
			c.raise(i, young, entries != nil)
		} else {
			c.raise(i, Unwanted, entries != nil)
		}
		return err
	})
	if err == nil {
		err = c.spread(ctx)
	}
	if err != nil || !slices.ContainsFunc(c.objects, func(o counted) bool { return o.folder && o.file }) {
		return err
	}
	// Some listing may have named it before it was known for a folder, and must go first all the same.
	c.pending = c.where(func(o *counted) bool { return o.folder })
	return c.spread(ctx)
}

func (c *Census) where(holds func(*counted) bool) (found []int32) {
	for i := range c.objects {
		if holds(&c.objects[i]) {
			found = append(found, int32(i))
		}
	}
	return found
}
