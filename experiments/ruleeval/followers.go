package ruleeval

import (
	"encoding/json"
	"reflect"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Followers holds an evaluator for each arm that shares a transcript.
type Followers map[string]*Evaluator

// NewFollowers compiles each follower's rules for a ticket.
func NewFollowers(followers []transcript.Follower, ticket int, budget tasks.Budget) (Followers, error) {
	byArm := Followers{}
	for _, follower := range followers {
		var armRules []rules.Rule
		err := json.Unmarshal(follower.Rules, &armRules)
		if err == nil {
			byArm[follower.Arm], err = New(armRules, ticket, budget)
		}
		if err != nil {
			return nil, err
		}
	}
	return byArm, nil
}

// NewFollower encodes an arm's rules for a journal.
func NewFollower(arm, digest string, armRules []rules.Rule) (transcript.Follower, error) {
	encoded, err := json.Marshal(armRules)
	return transcript.Follower{Arm: arm, Digest: digest, Rules: encoded}, err
}

// Diverging lists the followers whose rules would not fire exactly as given. It includes a follower
// whose rules cannot be judged, so that the error affects only that arm's trial.
func (p Followers) Diverging(t *transcript.Transcript, fired []transcript.Firing) []string {
	var arms []string
	for _, follower := range t.Followers() {
		if own, err := p[follower.Arm].Judge(t); err != nil || !reflect.DeepEqual(own, fired) {
			arms = append(arms, follower.Arm)
		}
	}
	return arms
}
