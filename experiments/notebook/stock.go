package notebook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Stock is all that a lab stores. While it is open, no other command can come to
// rely on an object. It offers no way to remove a record.
type Stock struct {
	Plans   []Plan // of every revision
	Works   []*Work
	Memos   []*StoredMemo
	Records filetree.Amount // all but the objects and the leftovers

	// Leftovers are tallies, and parts of journals that are stored whole.
	Leftovers filetree.Amount

	lab       *Lab
	leftovers []string // keys
	opened    map[string]*Experiment
	works     map[string]*Work // by the key of their folder
	results   []string         // keys
}

// StoredMemo is one value of a Memo.
type StoredMemo struct {
	Kind, Key string
	Size      int64
	Trees     []filetree.ID // every text in it that has the form of an ID
}

// TakeStock fails if the lab is in use, or a result cannot be read. A worker that
// was cut off may still be running, so parts written after settled stay to stop it.
func (l *Lab) TakeStock(ctx context.Context, settled time.Time) (*Stock, error) {
	s := &Stock{lab: l, opened: map[string]*Experiment{}, works: map[string]*Work{}}
	// A live experiment is the better reason to give, and one may come alive until the lab is ours.
	excluded := l.exclude()
	err := s.openExperiments()
	if err = cmp.Or(err, excluded); err == nil {
		err = s.survey(ctx, settled)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close lets other commands in.
func (s *Stock) Close() error {
	s.lab.guard.mu.Lock()
	defer s.lab.guard.mu.Unlock()
	return s.lab.guard.leave()
}

func (s *Stock) openExperiments() error {
	all, err := s.lab.Opened()
	for _, e := range all {
		status, err := e.Status()
		if err != nil {
			return err
		}
		if status.State.Live() {
			return badinput.Errorf("gc cannot work while %s is %s; let it end, or stop it with `nightlab cancel %[1]s`", e.Name(), status.State)
		}
		s.opened[e.Name()] = e
	}
	return err
}

func (s *Stock) survey(ctx context.Context, settled time.Time) error {
	names, err := list(s.lab.at())
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == "objects" || name == "local" || name == markersDir {
			continue
		}
		if err := s.lab.at(name).walk(func(file bucket.Object) error { return cmp.Or(ctx.Err(), s.add(file)) }); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.readResults(ctx), parallel.Each(ctx, s.Memos, s.readMemo)); err != nil {
		return err
	}
	for _, work := range s.Works {
		s.addSpareParts(work, settled)
	}
	return s.markAwaited()
}

// add sorts a file by its key.
func (s *Stock) add(file bucket.Object) error {
	names := strings.Split(file.Key, "/")
	if strings.HasPrefix(path.Base(file.Key), ".") {
		return nil
	}
	if len(names) > 3 && names[0] == "experiments" && names[2] == "tallies" {
		s.addLeftover(file.Key, file.Size)
		return nil
	}
	s.Records = s.Records.Plus(filetree.Amount{Files: 1, Bytes: file.Size})
	switch isJSON := path.Ext(file.Key) == ".json"; {
	case names[0] != "experiments" && len(names) == 2 && isJSON:
		if names[0] != "notebook" && names[0] != "retired" {
			s.Memos = append(s.Memos, &StoredMemo{Kind: names[0], Key: strings.TrimSuffix(names[1], ".json"), Size: file.Size})
		}
	case names[0] == "experiments" && len(names) > 4 && names[2] == "work":
		s.workAt(names[1], names[3]).add(names[4:], file)
	case len(names) == 4 && names[2] == "trials" && isJSON:
		s.results = append(s.results, file.Key)
	case len(names) == 3 && strings.HasPrefix(names[2], "plan-") && isJSON:
		plan, _, err := read[Plan](s.lab.at(file.Key))
		s.Plans = append(s.Plans, plan)
		return err
	case s.lab.Bucket == nil:
		if info, err := os.Stat(s.lab.at(file.Key).String()); path.Ext(file.Key) != ".json" && (err != nil || info.IsDir()) {
			return badinput.Errorf("%s is a link, and gc cannot see what the records behind it need; put the folder itself there", s.lab.at(file.Key))
		}
	}
	return nil
}

func (s *Stock) addLeftover(key string, size int64) {
	s.leftovers, s.Leftovers = append(s.leftovers, key), s.Leftovers.Plus(filetree.Amount{Files: 1, Bytes: size})
}

// addSpareParts leaves the parts that a worker added after the journal was stored whole.
func (s *Stock) addSpareParts(work *Work, settled time.Time) {
	for _, journal := range work.journals {
		if work.Scored.IsZero() || journal.written.After(settled) {
			continue
		}
		for _, part := range journal.parts {
			if part.offset < journal.whole {
				s.addLeftover(work.dir.join(journal.name+".parts", partName(part.offset)).key, part.size)
				s.Records = s.Records.Plus(filetree.Amount{Files: -1, Bytes: -part.size})
			}
		}
	}
}

var quotedID = regexp.MustCompile(`"[0-9a-f]{64}"`)

func (s *Stock) memoPath(memo *StoredMemo) address { return s.lab.at(memo.Kind, memo.Key+".json") }

// readMemo goes by the text, since each kind's type is its owner's secret.
func (s *Stock) readMemo(memo *StoredMemo) error {
	text, _, err := read[json.RawMessage](s.memoPath(memo))
	for _, quoted := range quotedID.FindAll(text, -1) {
		memo.Trees = append(memo.Trees, filetree.ID(quoted[1:len(quoted)-1]))
	}
	return err
}

// Forget removes a memo.
func (s *Stock) Forget(memo *StoredMemo) error { return s.remove(s.memoPath(memo).key) }

// RemoveLeftovers removes what Leftovers counts.
func (s *Stock) RemoveLeftovers(ctx context.Context) error {
	return parallel.Each(ctx, s.leftovers, s.remove)
}

func (s *Stock) remove(key string) error {
	if err := s.lab.guard.lapsed(); err != nil {
		return err
	}
	return s.lab.store.remove(key)
}
