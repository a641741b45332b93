package filetree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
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

// Objects gives access to a store's objects, by name. Its methods are safe for concurrent use.
type Objects interface {
	Walk(ctx context.Context, visit func(name string, size int64, written time.Time) error) error
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	Remove(ctx context.Context, name string) error
}

// Rank is an object's priority for being kept. An object has the highest rank of any folder
// that contains it, so removing everything up to a rank leaves the folders above it complete.
type Rank int64

// The lowest and the highest rank.
const (
	Unwanted Rank = 0
	Needed   Rank = math.MaxInt64
)

// Ranking is a mark and sweep over a store, with ranks for marks. It takes about 50 bytes for each object.
// A list of a file's pieces counts as a folder. Mark and Has are safe for concurrent use.
type Ranking struct {
	source  Objects
	isLink  func(Entry) bool
	aliases map[string]ID
	objects []rankedObject // sorted by hash

	mu      sync.Mutex
	pending []int32           // folders that have yet to pass their rank on to their contents
	inside  map[int32][]int32 // the subfolders of each folder that has any
	links   map[string]Rank   // by target
	faults  map[string]fault  // folders that are missing or damaged
}

type rankedObject struct {
	hash          [sha256.Size]byte
	size          int64
	rank          Rank
	young, queued bool
	folder, file  bool // what listings refer to it as; the same bytes may be both
}

type fault struct {
	rank Rank
	what string
}

// NewRanking lists the objects, and ranks them all Unwanted. Those written after youngSince are young.
//
// isLink picks the links that refer to something outside the store, such as a Docker image. Their
// targets are ranked too, and so is the folder that aliases gives for a target.
func NewRanking(ctx context.Context, source Objects, youngSince time.Time, isLink func(Entry) bool, aliases map[string]ID) (*Ranking, error) {
	r := &Ranking{source: source, isLink: isLink, aliases: aliases, inside: map[int32][]int32{}, links: map[string]Rank{}, faults: map[string]fault{}}
	err := source.Walk(ctx, func(name string, size int64, written time.Time) error {
		if hash, valid := parseRef(name); valid {
			r.objects = append(r.objects, rankedObject{hash: hash, size: size, young: written.After(youngSince)})
		}
		return ctx.Err()
	})
	slices.SortFunc(r.objects, func(a, b rankedObject) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return r, err
}

func parseRef(ref string) (hash [sha256.Size]byte, valid bool) {
	if len(ref) != 2*sha256.Size {
		return hash, false
	}
	_, err := hex.Decode(hash[:], []byte(ref))
	return hash, err == nil
}

func (r *Ranking) name(i int32) string { return hex.EncodeToString(r.objects[i].hash[:]) }

// find reads only hashes, which never change, so it needs no lock.
func (r *Ranking) find(ref string) (int32, bool) {
	hash, valid := parseRef(ref)
	i, found := sort.Find(len(r.objects), func(i int) int { return bytes.Compare(hash[:], r.objects[i].hash[:]) })
	return int32(i), valid && found
}

// Has reports whether the store has a folder's listing.
func (r *Ranking) Has(id ID) bool {
	_, found := r.find(string(id))
	return found
}

// Marked is a set of folders, in less memory than their IDs.
type Marked struct {
	folders []int32
	missing bool
}

// Mark raises folders to a rank. Finish passes it on to their contents.
func (r *Ranking) Mark(rank Rank, ids ...ID) (marked Marked) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if i, found := r.mark(rank, id); found {
			marked.folders = append(marked.folders, i)
		} else if id != "" {
			marked.missing = true
		}
	}
	return marked
}

func (r *Ranking) mark(rank Rank, id ID) (i int32, found bool) {
	if i, found = r.find(string(id)); found {
		r.raise(i, rank, true)
	} else if id != "" {
		r.noteFault(string(id), rank, "missing")
	}
	return i, found
}

func (r *Ranking) raise(i int32, rank Rank, folder bool) {
	o := &r.objects[i]
	changed := rank > o.rank || folder && !o.folder
	o.rank, o.folder = max(o.rank, rank), o.folder || folder
	if changed && o.folder && !o.queued {
		o.queued, r.pending = true, append(r.pending, i)
	}
}

func (r *Ranking) noteFault(ref string, rank Rank, what string) {
	r.faults[ref] = fault{max(rank, r.faults[ref].rank), what}
}

// propagate passes the rank of each marked folder on to all that it contains.
func (r *Ranking) propagate(ctx context.Context) error {
	for len(r.pending) > 0 {
		level := r.pending
		r.pending = nil
		if err := parallel.Each(ctx, level, func(i int32) error { return r.expand(ctx, i) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Ranking) expand(ctx context.Context, i int32) error {
	entries, err := r.listing(ctx, i)
	if err != nil {
		return err
	}
	files := make([]int32, 0, len(entries))
	for _, e := range entries {
		if e.Kind != File || e.InPieces {
			continue
		}
		if file, found := r.find(e.Ref); found {
			files = append(files, file)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	rank := r.objects[i].rank
	if r.objects[i].queued = false; entries == nil {
		r.noteFault(r.name(i), rank, "damaged")
	}
	var folders []int32
	for _, file := range files {
		r.raise(file, rank, false)
		if r.objects[file].file = true; r.objects[file].folder {
			folders = append(folders, file)
		}
	}
	for _, e := range entries {
		id := e.listing()
		if r.isLink(e) {
			id, r.links[strings.Clone(e.Ref)] = r.aliases[e.Ref], max(rank, r.links[e.Ref])
		}
		if folder, found := r.mark(rank, id); found && e.Kind != Link {
			folders = append(folders, folder)
		}
	}
	if folders != nil {
		r.inside[i] = folders
	}
	return nil
}

var listingStart = regexp.MustCompile(`^[fdlp] [0-7]+ \d+ -?\d+ `)

// listing is nil for an object that is not a valid listing. It reads only the first bytes of most other objects.
func (r *Ranking) listing(ctx context.Context, i int32) (_ []Entry, err error) {
	name := r.name(i)
	body, err := r.source.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, body.Close()) }()
	data := make([]byte, min(r.objects[i].size, 64))
	if _, err := io.ReadFull(body, data); err != nil || !listingStart.Match(data) {
		return nil, err
	}
	whole := bytes.NewBuffer(slices.Grow(data, int(r.objects[i].size)+bytes.MinRead))
	if _, err := whole.ReadFrom(body); err != nil || hashOf(whole.Bytes()) != name {
		return nil, err
	}
	entries, _ := decode(whole.Bytes()) // a file may begin like a listing
	return entries, nil
}

// Finish ranks every object. Young ones that no marked folder contains get the given rank,
// since whoever wrote them may be about to refer to them.
func (r *Ranking) Finish(ctx context.Context, young Rank) error {
	if err := r.propagate(ctx); err != nil {
		return err
	}
	unreached := r.where(func(o *rankedObject) bool { return !o.folder && !o.file })
	err := parallel.Each(ctx, unreached, func(i int32) error {
		entries, err := r.listing(ctx, i)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.objects[i].young {
			r.raise(i, young, entries != nil)
		} else {
			r.raise(i, Unwanted, entries != nil)
		}
		return err
	})
	if err == nil {
		err = r.propagate(ctx)
	}
	if err != nil || !slices.ContainsFunc(r.objects, func(o rankedObject) bool { return o.folder && o.file }) {
		return err
	}
	// An object is both a file and a folder. A listing may have been read before that was known,
	// and Sweep must still remove that listing first, so read them all again.
	r.pending = r.where(func(o *rankedObject) bool { return o.folder })
	return r.propagate(ctx)
}

func (r *Ranking) where(matches func(*rankedObject) bool) (found []int32) {
	for i := range r.objects {
		if matches(&r.objects[i]) {
			found = append(found, int32(i))
		}
	}
	return found
}

// Amount is a number of files, and their size.
type Amount struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Files + b.Files, a.Bytes + b.Bytes} }

// Amounts gives the number and size of the objects of each rank.
func (r *Ranking) Amounts() map[Rank]Amount {
	amounts := map[Rank]Amount{}
	for i := range r.objects {
		o := &r.objects[i]
		amounts[o.rank] = amounts[o.rank].Plus(Amount{1, o.size})
	}
	return amounts
}

// RankOf gives a folder's rank. One that the store lacks is Unwanted, and the empty one Needed.
func (r *Ranking) RankOf(id ID) Rank {
	if i, found := r.find(string(id)); found {
		return r.objects[i].rank
	}
	if id == "" {
		return Needed
	}
	return Unwanted
}

// Outranks reports whether all the marked folders are above a rank.
func (r *Ranking) Outranks(marked Marked, rank Rank) bool {
	return !marked.missing && !slices.ContainsFunc(marked.folders, func(i int32) bool { return r.objects[i].rank <= rank })
}

// Links gives the rank of each target of the links that isLink picked. The caller must not change it.
func (r *Ranking) Links() map[string]Rank { return r.links }

// CheckAbove fails if a folder above the rank is missing or damaged. Its contents would be ranked Unwanted by mistake.
func (r *Ranking) CheckAbove(rank Rank) error {
	for ref, fault := range r.faults {
		if fault.rank > rank {
			return fmt.Errorf("%s%s is %s, and lists files that must stay; restore it from a backup", remoteObjects, ref, fault.what)
		}
	}
	return nil
}

// Sweep removes every object up to a rank. It removes a listing before the objects
// in it, so that if it is interrupted, every folder that is left is complete.
func (r *Ranking) Sweep(ctx context.Context, upTo Rank) error {
	remove := func(i int32) error { return r.source.Remove(ctx, r.name(i)) }
	folders := r.where(func(o *rankedObject) bool { return o.rank <= upTo && o.folder })
	parents := make([]int32, len(r.objects))
	for _, folder := range folders {
		for _, inner := range r.inside[folder] {
			parents[inner]++
		}
	}
	level := slices.DeleteFunc(folders, func(i int32) bool { return parents[i] > 0 })
	for len(level) > 0 {
		if err := parallel.Each(ctx, level, remove); err != nil {
			return err
		}
		var next []int32
		for _, folder := range level {
			for _, inner := range r.inside[folder] {
				if parents[inner]--; parents[inner] == 0 && r.objects[inner].rank <= upTo {
					next = append(next, inner)
				}
			}
		}
		level = next
	}
	return parallel.Each(ctx, r.where(func(o *rankedObject) bool { return o.rank <= upTo && !o.folder }), remove)
}
