package trial

import (
	"cmp"
	"fmt"

	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/ruleeval"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// noteFollowers notes which forked arms share this ticket of the control, before it begins.
func (t *ticket) noteFollowers() error {
	planned := t.slot.Experiment().Plan.Experiment
	if !planned.Design.Fork || !planned.IsControl(t.slot.Arm) || t.slot.Arm.Agent.Outside() || t.journal.Transcript().Started() {
		return nil
	}
	previous := new(transcript.Transcript)
	if t.number > 1 {
		var err error
		if previous, err = t.slot.Transcript(t.number - 1); err != nil {
			return err
		}
	}
	var followers []transcript.Follower
	for _, arm := range planned.Arms {
		forked, _ := planned.Forks(arm.Name)
		together := t.number == max(1, arm.FromTicket) || previous.Followed(arm.Name, arm.Digest())
		if forked && together && planned.ControlOf(arm.Name) == t.slot.ID.Arm && len(arm.DifferingKeys(t.slot.Arm)) == 0 {
			follower, err := ruleeval.NewFollower(arm.Name, arm.Digest(), arm.Rules)
			if err != nil {
				return err
			}
			followers = append(followers, follower)
		}
	}
	return t.journal.Follow(followers)
}

// inherit copies the turns that the next ticket shares with another trial.
// If it shares them all, inherit gives that ticket, with its grade.
func inherit(slot *notebook.Slot, graded []notebook.Ticket) (whole *notebook.Ticket, err error) {
	source, err := sourceOf(slot, graded)
	if source == nil {
		return nil, err
	}
	number := len(graded) + 1
	theirs, err := source.Tickets()
	if err != nil || len(theirs) < number || grading.Of(source.Task, theirs[:number-1]).Complete {
		return nil, err
	}
	original, err := source.Transcript(number)
	if err != nil {
		return nil, err
	}
	point, err := lastShared(slot, source, number, original)
	if point == nil {
		return nil, err
	}
	shared := transcript.Shared{From: source.ID.String(), Conversation: conversationOf(source, number, original), Point: *point}
	if err := slot.Inherit(number, source, shared); err != nil || !point.Ended {
		return nil, err
	}
	copied, err := slot.Transcript(number)
	if err != nil || copied.Shared == nil {
		return nil, err
	}
	whole = &theirs[number-1]
	whole.Fork, whole.Discarded = notebook.ForkAt(graded, copied), transcript.Discarded{}
	return whole, nil
}

// sourceOf finds the trial that this one has so far been a copy of, if there is one.
func sourceOf(slot *notebook.Slot, graded []notebook.Ticket) (*notebook.Slot, error) {
	if len(graded) > 0 {
		if fork := graded[len(graded)-1].Fork; fork == nil || !fork.Ended {
			return nil, nil
		}
	}
	planned := slot.Experiment().Plan.Experiment
	if planned.Branch != nil {
		return slot.Experiment().Original()
	}
	if forked, _ := planned.Forks(slot.ID.Arm); !forked {
		return nil, nil
	}
	control, err := slot.Control()
	if err != nil {
		return nil, err
	}
	scored, err := control.Scored()
	if err == nil && !scored {
		return nil, fmt.Errorf("it is forked from %s, which has no score; running again retries both", control.ID)
	}
	return control, err
}

// lastShared is how far into one of source's tickets the trial shares it, or nil for not at all.
func lastShared(slot, source *notebook.Slot, number int, original *transcript.Transcript) (*transcript.Point, error) {
	branch := slot.Experiment().Plan.Experiment.Branch
	switch {
	case branch == nil:
		return watchedUntil(slot, number, original), nil
	case number < branch.Ticket:
		return new(original.Here()), nil
	case branch.Turn == 0:
		return nil, nil
	}
	points, err := source.Points(number)
	if err == nil && len(points) < branch.Turn {
		err = fmt.Errorf("the journal of %s has lost turn %d", source.ID, branch.Turn)
	}
	if err != nil {
		return nil, err
	}
	return &points[branch.Turn-1], nil
}

// watchedUntil is how far the control checked this arm's rules. If it did not check them, nothing is shared, even
// if a replay shows that none would have fired: running only the bad trials again would favour the arm.
func watchedUntil(slot *notebook.Slot, number int, control *transcript.Transcript) *transcript.Point {
	arm, armDigest := slot.Arm, slot.Arm.Digest()
	if number < arm.FromTicket || control.Followed(arm.Name, armDigest) {
		return new(control.Here())
	}
	for _, fork := range control.Forks {
		if fork.Arm == arm.Name && fork.Digest == armDigest {
			return &fork.Point
		}
	}
	return nil
}

// conversationOf is a ticket's prompt cache key. Branches keep that of their common start.
func conversationOf(slot *notebook.Slot, number int, t *transcript.Transcript) string {
	shared := cmp.Or(t.Shared, new(transcript.Shared))
	return cmp.Or(shared.Conversation, digest.Of(fmt.Sprint(slot.Experiment().Plan.Experiment.Seed, slot.ID, number)))
}
