package transcript

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Follower is another arm that shares this conversation until its rules would act differently.
// The journal stores the rules, so that editing the plan does not affect a trial under way.
type Follower struct {
	Arm    string          `json:"arm"`
	Digest string          `json:"digest"`
	Rules  json.RawMessage `json:"rules,omitempty"` // read by package ruleeval
}

// Point is a position in a journal from which another journal can continue.
type Point struct {
	Turn       int         `json:"turn"`
	BeforeCall bool        `json:"before_call,omitempty"` // one of the turn's calls has yet to run
	Ended      bool        `json:"ended,omitempty"`       // the ticket is over
	Snapshot   filetree.ID `json:"snapshot,omitempty"`    // the workspace at that position; empty if no snapshot has it

	size    int64 // of the journal up to there
	elapsed time.Duration
}

// Fork is the point at which a follower diverged.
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

// Followers lists the arms that still share the conversation.
func (t *Transcript) Followers() []Follower { return t.followers }

// Followed reports whether the arm with this name and digest still shares the conversation.
func (t *Transcript) Followed(arm, digest string) bool {
	return slices.ContainsFunc(t.followers, func(f Follower) bool { return f.Arm == arm && f.Digest == digest })
}

// Inherited is the part of the cost that another trial paid, or nil if that is unknown.
func (t *Transcript) Inherited() *float64 {
	if t.spending.inherited.DollarsUnknown {
		return nil
	}
	return new(t.spending.inherited.Dollars)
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

// Follow records, before Start, which other arms share the conversation.
func (j *Journal) Follow(followers []Follower) error {
	return j.append(event{Kind: kindFollowed, Followers: followers}, 0)
}

// Fork records that some followers diverge here, with the workspace stored as id.
// It counts as a snapshot, so no rewind goes back past it.
func (j *Journal) Fork(arms []string, id filetree.ID) error {
	return j.commit(event{Kind: kindFork, Arms: arms, Snapshot: id}, 0)
}

// Inherit writes a new journal: a copy of this one up to the shared point, and an event that names its origin.
func (s Source) Inherit(w io.Writer, shared Shared) error {
	if _, err := io.CopyN(w, s, shared.size); err != nil {
		return err
	}
	return event{Kind: kindInherited, Elapsed: shared.elapsed, Snapshot: shared.Snapshot, Shared: &shared}.write(w)
}

// MayWrite reports whether the call could have changed any file. Result.Changed
// cannot tell, since it leaves out ignored files, the home folder and /tmp.
func (c Call) MayWrite() bool { return c.Begun && Kind(c.Tool) != "read" }

// Points returns the point after each complete turn, before any rule responded to it. A point has a snapshot
// only if no call that may write ran between the two. start is the snapshot that the ticket began with.
func (s Source) Points(start filetree.ID) ([]Point, error) {
	var b builder
	if _, err := b.load(s); err != nil {
		return nil, err
	}
	var (
		t       Transcript
		points  []Point
		current = start
		settled int // how many points came before the latest write
	)
	for _, e := range b.kept {
		t.apply(e)
		switch {
		case e.Kind == kindEnd:
			return points, nil // the final snapshot lacks /tmp, so no point can use it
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
