package tasks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const rewardName = "reward"

// Verdict is what a verifier said of a ticket.
type Verdict struct {
	Reward  float64            `json:"reward"`
	Score   float64            `json:"score"`             // the reward, or the credit that the parts make of it
	Rewards map[string]float64 `json:"rewards,omitempty"` // all that a JSON reward file holds
	Parts   []Part             `json:"parts,omitempty"`   // by name
}

// Part is one of a verifier's own checks.
type Part struct {
	Name   string   `json:"name"`
	Passed bool     `json:"passed"`
	Points *float64 `json:"points,omitempty"` // set if it is optional
}

// ReadVerdict reads a reward file of the given name.
func ReadVerdict(name, text string) (verdict Verdict, err error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	switch {
	case text == "":
		return verdict, errors.New("it is empty")
	case strings.HasSuffix(name, ".json"):
		if verdict.Rewards, verdict.Reward, err = namedRewards(text); err != nil {
			return Verdict{}, err
		}
	default:
		if verdict.Reward, err = strconv.ParseFloat(text, 64); err != nil {
			return Verdict{}, fmt.Errorf("it holds %.60q, which is not a number", text)
		}
	}
	if !isShare(verdict.Reward) {
		return Verdict{}, fmt.Errorf("the reward is %v, and not a number from 0 to 1", verdict.Reward)
	}
	verdict.Score = verdict.Reward
	return verdict, nil
}

func isShare(x float64) bool { return x >= 0 && x <= 1 } // false for NaN

func namedRewards(text string) (all map[string]float64, reward float64, err error) {
	var read map[string]*float64
	if json.Unmarshal([]byte(text), &read) != nil || slices.Contains(slices.Collect(maps.Values(read)), nil) {
		return nil, 0, fmt.Errorf("it holds %.60q, which is not a JSON object of numbers", text)
	}
	all = map[string]float64{}
	for name, value := range read {
		if all[name] = *value; name == rewardName || len(read) == 1 {
			reward = *value
		}
	}
	if read[rewardName] == nil && len(read) != 1 {
		return nil, 0, fmt.Errorf("none of its %d numbers is named %q", len(read), rewardName)
	}
	return all, reward, nil
}

// AddCredit reads the parts from JSON of the form
//
//	{"checks": {NAME: "pass"}, "grading": {"base_credit": 0.6, "points": {NAME: 3}}}
//
// Given a base and some points, a reward above 0 scores the base, and of the rest
// the share of points that passed, to two decimals.
func (v *Verdict) AddCredit(text string) error {
	var file struct {
		Checks  map[string]string `json:"checks"`
		Grading struct {
			Base   *float64           `json:"base_credit"`
			Points map[string]float64 `json:"points"`
		} `json:"grading"`
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return fmt.Errorf("it is not the JSON of checks and points: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Checks)) {
		part := Part{Name: name, Passed: file.Checks[name] == "pass"}
		if points, optional := file.Grading.Points[name]; optional {
			part.Points = &points
		}
		v.Parts = append(v.Parts, part)
	}
	var earned, all float64
	for _, name := range slices.Sorted(maps.Keys(file.Grading.Points)) {
		points := file.Grading.Points[name]
		if all += points; points < 0 || math.IsInf(all, 0) {
			return fmt.Errorf("%s has %v points", name, points)
		}
		if file.Checks[name] == "pass" {
			earned += points
		}
	}
	switch base := file.Grading.Base; {
	case base != nil && !isShare(*base):
		return fmt.Errorf("the base is %v, and not a number from 0 to 1", *base)
	case base != nil && v.Reward > 0 && all > 0:
		v.Score = math.Round(100*(*base+(1-*base)*earned/all)) / 100
	}
	return nil
}

// Admits reports whether a trial goes on after the verdict.
func (g Gate) Admits(verdict Verdict) bool {
	for name, least := range g.AtLeast {
		value, found := verdict.Rewards[name]
		if verdict.Rewards == nil && name == rewardName {
			value, found = verdict.Reward, true
		}
		if !found || cmp.Less(value, least) {
			return false
		}
	}
	return !g.AboveZero || verdict.Reward > 0
}
