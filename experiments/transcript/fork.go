package transcript

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Follower is another arm that this conversation stands for, until their rules
// disagree. The journal keeps its rules, so no edit of the plan interrupts the watch.
type Follower struct {
	Arm    string          `json:"arm"`
	Digest string          `json:"digest"`
	Rules  json.RawMessage `json:"rules,omitempty"` // read by the referee
}

// Point is a place in a journal, from which another journal can go on.
type Point struct {
	Turn       int         `json:"turn"`
	BeforeCall bool        `json:"before_call,omitempty"` // one of the turn's calls has yet to run
	Ended      bool        `json:"ended,omitempty"`       // the ticket is over
	Snapshot   filetree.ID `json:"snapshot,omitempty"`    // the files there; empty if no snapshot holds them

	size    int64 // of the journal up to there
	elapsed time.Duration
}

// Fork is where a follower left the conversation.
type Fork struct {
	Arm    string `json:"arm"`
	Digest string `json:"digest"`
	Point
}

// Shared says that a conversation, up to a point, is a copy of another trial's.
type Shared struct {
	From         string `json:"from"`
	Conversation string `json:"conversation,omitempty"` // its prompt cache key
	Point
}

// Here is the point that the transcript has reached.
func (t *Transcript) Here() Point {
	return Point{
		Turn: len(t.Turns), BeforeCall: t.Pending() != nil, Ended: t.Outcome != "", Snapshot: t.Snapshot,
		size: t.size, elapsed: t.Elapsed(),
	}
}

// Followers lists the arms that the conversation still stands for.
func (t *Transcript) Followers() []Follower { return t.followers }

// Followed reports whether it still stands for the arm with this name and digest.
func (t *Transcript) Followed(arm, digest string) bool {
	return slices.ContainsFunc(t.followers, func(f Follower) bool { return f.Arm == arm && f.Digest == digest })
}

// Inherited is the part of the cost that another trial paid, or nil if that is unknown.
func (t *Transcript) Inherited() *float64 {
	return known(t.bill.inherited.Dollars, !t.bill.inherited.DollarsUnknown)
}

func (t *Transcript) addForks(arms []string) {
	var staying []Follower
	for _, follower := range t.followers {
		if slices.Contains(arms, follower.Arm) {
			t.Forks = append(t.Forks, Fork{Arm: follower.Arm, Digest: follower.Digest, Point: t.Here()})
		} else {
			staying = append(staying, follower)
		}
	}
	t.followers = staying
}

// Follow notes, before Start, which other arms the conversation stands for.
func (j *Journal) Follow(followers []Follower) error {
	return j.append(event{Kind: kindFollowed, Followers: followers}, 0)
}

// Fork notes that some followers leave here, with the workspace stored as id.
// It counts as a snapshot, so no rewind goes back past it.
func (j *Journal) Fork(arms []string, id filetree.ID) error {
	return j.commit(event{Kind: kindFork, Arms: arms, Snapshot: id}, 0)
}

// Inherit writes a new journal: this one up to the shared point, and a note of whose it was.
func (s Source) Inherit(w io.Writer, shared Shared) error {
	if _, err := io.CopyN(w, s, shared.size); err != nil {
		return err
	}
	return event{Kind: kindInherited, Elapsed: shared.elapsed, Snapshot: shared.Snapshot, Shared: &shared}.write(w)
}

// MayWrite reports whether the call could have changed any file. Result.Changed
// cannot tell, since it leaves out ignored files, the home folder and /tmp.
func (c Call) MayWrite() bool { return c.Begun && Kind(c.Tool) != "read" }

// Points gives the point after each whole turn of a journal, before any rule
// answered it. Its snapshot is one from which no call that may write parts it;
// start is the one that the ticket began with.
func (s Source) Points(start filetree.ID) ([]Point, error) {
	var f fold
	if _, err := f.load(s); err != nil {
		return nil, err
	}
	var (
		t       Transcript
		points  []Point
		current = start
		settled int // how many points came before the latest write
	)
	for _, e := range f.kept {
		t.apply(e)
		switch {
		case e.Kind == kindEnd:
			return points, nil // the snapshot that follows has lost /tmp
		case e.Kind == kindBegin && t.Pending().MayWrite():
			current, settled = "", len(points)
		case e.Snapshot != "":
			for current = e.Snapshot; settled < len(points); settled++ {
				points[settled].Snapshot = current
			}
		case len(t.Turns) > len(points) && t.Pending() == nil:
			t.Snapshot = current
			if points = append(points, t.Here()); current != "" {
				settled = len(points)
			}
		}
	}
	return points, nil
}
