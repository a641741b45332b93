// Package inventory lists everything that a lab stores, for gc to decide what to remove.
package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Inventory is all that a lab stores. While it is open, no other command can store
// or use objects. It offers no way to remove a record.
type Inventory struct {
	Plans   []notebook.Plan // of every revision
	Works   []*Work
	Memos   []*Memo
	Records filetree.Amount // all but the objects and the leftovers

	// Leftovers are counts of restarts, and parts of journals that are stored whole.
	Leftovers filetree.Amount

	ctx       context.Context
	lab       *notebook.Lab
	access    *notebook.Exclusive
	leftovers []string // keys
	opened    map[string]*notebook.Experiment
	works     map[string]*Work // by the key of their folder
	results   []string         // keys
}

// Memo is one value of a notebook.Memo.
type Memo struct {
	Kind, Key string
	Size      int64
	Trees     []filetree.ID // every string in it that has the form of an ID
}

// Take fails if the lab is in use, or a result cannot be read. Journal parts written after cutoff are
// not counted as leftovers: a worker that was cut off may still be running, and they stop it from writing.
func Take(ctx context.Context, lab *notebook.Lab, cutoff time.Time) (*Inventory, error) {
	v := &Inventory{ctx: ctx, lab: lab.WithContext(ctx), opened: map[string]*notebook.Experiment{}, works: map[string]*Work{}}
	// The lock comes first, so that no experiment can start after the check. But a live experiment is the more useful error.
	access, lockErr := v.lab.Exclusive()
	err := v.openExperiments()
	if lockErr != nil {
		return nil, cmp.Or(err, lockErr)
	}
	v.access = access
	if err == nil {
		err = v.scan(ctx, cutoff)
	}
	if err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

// Close lets other commands use the lab again.
func (v *Inventory) Close() error { return v.access.Close() }

func (v *Inventory) openExperiments() error {
	all, err := v.lab.Opened()
	for _, e := range all {
		status, err := e.Status()
		if err != nil {
			return err
		}
		if status.State.Live() {
			return badinput.Errorf("gc cannot work while %s is %s; let it end, or stop it with `nightlab cancel %[1]s`", e.Name(), status.State)
		}
		v.opened[e.Name()] = e
	}
	return err
}

func (v *Inventory) scan(ctx context.Context, cutoff time.Time) error {
	names, err := v.access.Root.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == "objects" || name == "local" || name == store.MarkersDir {
			continue
		}
		if err := v.access.Root.Join(name).Walk(ctx, func(file bucket.Object) error { return cmp.Or(ctx.Err(), v.add(file)) }); err != nil {
			return err
		}
	}
	if err := cmp.Or(v.readResults(ctx), parallel.Each(ctx, v.Memos, v.readMemo)); err != nil {
		return err
	}
	for _, work := range v.Works {
		v.addSpareParts(work, cutoff)
	}
	return v.markAwaited()
}

// add classifies a file by its key.
func (v *Inventory) add(file bucket.Object) error {
	names := strings.Split(file.Key, "/")
	if strings.HasPrefix(path.Base(file.Key), ".") {
		return nil
	}
	if len(names) > 3 && names[0] == "experiments" && (names[2] == store.RestartsDir || names[2] == store.TalliesDir) {
		v.addLeftover(file.Key, file.Size)
		return nil
	}
	v.Records = v.Records.Plus(filetree.Amount{Files: 1, Bytes: file.Size})
	switch isJSON := path.Ext(file.Key) == ".json"; {
	case names[0] != "experiments" && len(names) == 2 && isJSON:
		if names[0] != "notebook" && names[0] != "retired" {
			v.Memos = append(v.Memos, &Memo{Kind: names[0], Key: strings.TrimSuffix(names[1], ".json"), Size: file.Size})
		}
	case names[0] == "experiments" && len(names) > 4 && names[2] == "work":
		v.workAt(names[1], names[3]).add(names[4:], file)
	case len(names) == 4 && names[2] == "trials" && isJSON:
		v.results = append(v.results, file.Key)
	case len(names) == 3 && strings.HasPrefix(names[2], "plan-") && isJSON:
		plan, _, err := store.Read[notebook.Plan](v.ctx, v.access.Root.Join(file.Key))
		v.Plans = append(v.Plans, plan)
		return err
	case v.lab.Bucket == nil:
		if info, err := os.Stat(v.access.Root.Join(file.Key).String()); path.Ext(file.Key) != ".json" && (err != nil || info.IsDir()) {
			return badinput.Errorf("%s is a link, and gc cannot see what the records behind it need; put the folder itself there", v.access.Root.Join(file.Key))
		}
	}
	return nil
}

func (v *Inventory) addLeftover(key string, size int64) {
	v.leftovers, v.Leftovers = append(v.leftovers, key), v.Leftovers.Plus(filetree.Amount{Files: 1, Bytes: size})
}

// addSpareParts counts the parts that are no longer needed. It skips those that a worker added after the journal was stored whole.
func (v *Inventory) addSpareParts(work *Work, cutoff time.Time) {
	for _, journal := range work.journals {
		if work.Scored.IsZero() || journal.written.After(cutoff) {
			continue
		}
		for _, part := range journal.parts {
			if part.offset < journal.whole {
				v.addLeftover(work.dir.Join(journal.name).JournalPart(part.offset).Key(), part.size)
				v.Records = v.Records.Plus(filetree.Amount{Files: -1, Bytes: -part.size})
			}
		}
	}
}

var quotedID = regexp.MustCompile(`"[0-9a-f]{64}"`)

func (v *Inventory) memoPath(memo *Memo) store.Path {
	return v.access.Root.Join(memo.Kind, memo.Key+".json")
}

// readMemo searches the text for IDs, since only the package that wrote a memo knows its type.
func (v *Inventory) readMemo(memo *Memo) error {
	text, _, err := store.Read[json.RawMessage](v.ctx, v.memoPath(memo))
	for _, quoted := range quotedID.FindAll(text, -1) {
		memo.Trees = append(memo.Trees, filetree.ID(quoted[1:len(quoted)-1]))
	}
	return err
}

// Forget removes a memo.
func (v *Inventory) Forget(memo *Memo) error { return v.access.Remove(v.ctx, v.memoPath(memo)) }

// RemoveLeftovers removes what Leftovers counts.
func (v *Inventory) RemoveLeftovers(ctx context.Context) error {
	return parallel.Each(ctx, v.leftovers, func(key string) error { return v.access.Remove(ctx, v.access.Root.Join(key)) })
}

const objectsDir = "objects/objects/"

// Objects gives the lab's objects where they are kept, and not as this machine has cached them.
func (v *Inventory) Objects() filetree.Objects { return storedObjects{v} }

type storedObjects struct{ *Inventory }

func (o storedObjects) Walk(ctx context.Context, visit func(name string, size int64, written time.Time) error) error {
	dir := o.access.Root.Join(objectsDir)
	if o.lab.Bucket == nil {
		return walkFlat(dir.String(), visit)
	}
	return dir.Walk(ctx, func(file bucket.Object) error { return visit(path.Base(file.Key), file.Size, file.ModTime) })
}

// walkFlat does not sort, which would hold millions of names in memory.
func walkFlat(dir string, visit func(string, int64, time.Time) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	for err == nil {
		var files []os.FileInfo
		files, err = folder.Readdir(1024)
		for i := 0; err == nil && i < len(files); i++ {
			err = visit(files[i].Name(), files[i].Size(), files[i].ModTime())
		}
	}
	return errors.Join(store.Ignore(io.EOF, err), folder.Close())
}

func (o storedObjects) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return o.access.Root.Join(objectsDir + name).Open(ctx)
}

// Remove also removes this machine's cached copy.
func (o storedObjects) Remove(ctx context.Context, name string) error {
	if err := o.access.Remove(ctx, o.access.Root.Join(objectsDir+name)); err != nil || o.lab.Bucket == nil {
		return err
	}
	return store.InFolder(o.lab.Dir).Join(objectsDir + name).Remove(ctx)
}
