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

// Verifier grades one ticket with a reward from 0 to 1. Unlike a check, it does not run
// again after later tickets. A missing or invalid reward is a grader error, never a zero.
type Verifier struct {
	Step
	// Before are steps that run after Step's files are placed. They must succeed.
	Before []Step `json:"before,omitempty"`
	// Live runs the verifier in the agent's sandbox, beside its processes, instead of on a copy.
	Live bool `json:"live,omitempty"`

	// Rewards are files, of which the first that exists counts. One named *.json
	// maps names to numbers, with the reward under "reward" or its only name. Any
	// other holds one number.
	Rewards []string `json:"rewards,omitempty"`
	// ByExitCode applies if there is no reward file: exit code 0 is a reward of 1, and exit code 1 a reward of 0.
	ByExitCode bool   `json:"by_exit_code,omitempty"`
	Credit     string `json:"credit,omitempty"` // a file that AddCredit reads, if it exists
	Report     string `json:"report,omitempty"` // a JUnit or CTRF file, whose tests are shown but not scored

	Gate TicketGate `json:"gate,omitzero"`
}

// TicketGate is what a verifier's result must reach for the trial to continue to the next ticket.
type TicketGate struct {
	AboveZero bool               `json:"above_zero,omitempty"`
	AtLeast   map[string]float64 `json:"at_least,omitempty"` // by the name in the reward file; a missing name fails
}

// Scoring says how the verdicts of a trial's tickets become its score.
type Scoring string

// The ways of scoring. Both look only at the tickets that the trial reached.
const (
	Final Scoring = "" // the last verdict
	Mean  Scoring = "mean"
)

// IsLive reports whether the ticket is graded beside the agent's processes.
func (t Ticket) IsLive() bool { return t.Verifier != nil && t.Verifier.Live }

// Verifiers counts the tickets that have one.
func (t Task) Verifiers() (count int) {
	for _, ticket := range t.Tickets {
		if ticket.Verifier != nil {
			count++
		}
	}
	return count
}

const rewardName = "reward"

// VerifierResult is a verifier's result for one ticket.
type VerifierResult struct {
	Reward  float64            `json:"reward"`
	Score   float64            `json:"score"`             // the reward, or the partial credit that AddCredit works out
	Rewards map[string]float64 `json:"rewards,omitempty"` // all that a JSON reward file holds
	Parts   []Part             `json:"parts,omitempty"`   // by name
}

// Part is one of a verifier's own checks.
type Part struct {
	Name   string   `json:"name"`
	Passed bool     `json:"passed"`
	Points *float64 `json:"points,omitempty"` // set if it is optional
}

// ReadVerifierResult reads a reward file of the given name.
func ReadVerifierResult(name, text string) (verdict VerifierResult, err error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	switch {
	case text == "":
		return verdict, errors.New("it is empty")
	case strings.HasSuffix(name, ".json"):
		if verdict.Rewards, verdict.Reward, err = namedRewards(text); err != nil {
			return VerifierResult{}, err
		}
	default:
		if verdict.Reward, err = strconv.ParseFloat(text, 64); err != nil {
			return VerifierResult{}, fmt.Errorf("it holds %.60q, which is not a number", text)
		}
	}
	if !isFraction(verdict.Reward) {
		return VerifierResult{}, fmt.Errorf("the reward is %v, and not a number from 0 to 1", verdict.Reward)
	}
	verdict.Score = verdict.Reward
	return verdict, nil
}

func isFraction(x float64) bool { return x >= 0 && x <= 1 } // false for NaN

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
// If it has a base and points, and the reward is above 0, the score becomes
// base + (1 - base) * points passed / all points, rounded to two decimals.
func (v *VerifierResult) AddCredit(text string) error {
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
	case base != nil && !isFraction(*base):
		return fmt.Errorf("the base is %v, and not a number from 0 to 1", *base)
	case base != nil && v.Reward > 0 && all > 0:
		v.Score = math.Round(100*(*base+(1-*base)*earned/all)) / 100
	}
	return nil
}

// Passes reports whether the trial continues after this result.
func (g TicketGate) Passes(verdict VerifierResult) bool {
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
