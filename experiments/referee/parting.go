package referee

import (
	"encoding/json"
	"reflect"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Panel judges the rules of a transcript's followers, by arm.
type Panel map[string]*Referee

// NewPanel compiles each follower's rules for a ticket.
func NewPanel(followers []transcript.Follower, ticket int, budget tasks.Budget) (Panel, error) {
	panel := Panel{}
	for _, follower := range followers {
		var kept []rules.Rule
		err := json.Unmarshal(follower.Rules, &kept)
		if err == nil {
			panel[follower.Arm], err = New(kept, ticket, budget)
		}
		if err != nil {
			return nil, err
		}
	}
	return panel, nil
}

// NewFollower puts an arm's rules in the form that a journal keeps.
func NewFollower(arm, digest string, armRules []rules.Rule) (transcript.Follower, error) {
	kept, err := json.Marshal(armRules)
	return transcript.Follower{Arm: arm, Digest: digest, Rules: kept}, err
}

// Dissenters names the followers whose rules would now do anything but what
// fired. One whose rules cannot be judged dissents, and meets that error alone.
func (p Panel) Dissenters(t *transcript.Transcript, fired []transcript.Firing) []string {
	var arms []string
	for _, follower := range t.Followers() {
		if own, err := p[follower.Arm].Judge(t); err != nil || !reflect.DeepEqual(own, fired) {
			arms = append(arms, follower.Arm)
		}
	}
	return arms
}
