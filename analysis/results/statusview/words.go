// Package statusview puts into words how far a run has got.
package statusview

import (
	"fmt"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Opening gives the lines with which a run begins.
func Opening(status notebook.Status, planned experiments.Experiment) []string {
	lines := []string{fmt.Sprintf("%s: %s%s, %d at a time; %d already scored",
		planned.Name, atMost(status), render.Plural(status.Planned, "trial"), planned.Concurrency, status.Scored)}
	if status.Smoke {
		lines = append(lines, "smoke run: only the first block, one trial of each arm on "+planned.Blocks()[0].Task)
	}
	if len(status.Unproven) > 0 {
		lines = append(lines, Unproven(status))
	}
	return lines
}

// Full is the state and the Summary, with a line below for each sequential test and each trial under way.
func Full(status notebook.Status, planned experiments.Experiment) string {
	state := render.Words(status.State)
	if status.Imported {
		state = "imported"
	}
	text := fmt.Sprintf("%s: %s; %s", planned.Name, state, Summary(status, planned.Budget))
	if status.Cause != "" {
		text += "\n  " + status.Cause
	}
	for _, test := range status.Evidence {
		text += "\n  " + standing(test)
	}
	for _, one := range status.Underway {
		text += fmt.Sprintf("\n  %s: ticket %d, turn %d", one.Trial, one.Ticket, one.Turns)
		if one.Worker != "" {
			text += ", on " + one.Worker
		}
		if one.Waiting != "" {
			text += "; waiting for the model server: " + one.Waiting
		}
	}
	return text
}

// WithEvidence is the Summary and the sequential tests, on one line. Several tests are only counted.
func WithEvidence(status notebook.Status, budget experiments.Budget) string {
	switch tests := status.Evidence; len(tests) {
	case 0:
		return Summary(status, budget)
	case 1:
		return Summary(status, budget) + "; " + standing(tests[0])
	default:
		return fmt.Sprintf("%d/%d decided; %s", len(lists.Filter(tests, stopped)), len(tests), Summary(status, budget))
	}
}

// NewlyStopped has a line for each of several sequential tests that stopped between two readings.
func NewlyStopped(before, now notebook.Status) (lines []string) {
	for i, test := range now.Evidence {
		if len(before.Evidence) > max(1, i) && stopped(test) && test.State != before.Evidence[i].State {
			lines = append(lines, standing(test))
		}
	}
	return lines
}

func stopped(test notebook.Evidence) bool { return test.State != string(sequential.Continue) }

// Summary is one line on how far a run has got.
func Summary(status notebook.Status, budget experiments.Budget) string {
	text := fmt.Sprintf("%d/%d scored", status.Scored, status.Planned)
	if len(status.Evidence) > 0 {
		text = fmt.Sprintf("%d scored of at most %d", status.Scored, status.Planned)
	}
	if status.Imported {
		text = fmt.Sprintf("%d scored", status.Scored)
	}
	if status.Invalid > 0 {
		text += fmt.Sprintf(", %d invalid", status.Invalid)
	}
	switch {
	case status.Spend.Unknown:
		text += ", cost unknown"
	case budget.Cost > 0:
		text += ", " + render.Dollars(&status.Spend.Dollars) + " of " + render.Dollars(&budget.Cost)
	default:
		text += ", " + render.Dollars(&status.Spend.Dollars)
	}
	if budget.Time > 0 && !status.State.Live() {
		text += fmt.Sprintf(", %s of %s used", render.Duration(status.Seconds), budget.Time)
	}
	if left, known := timeLeft(status, budget); known {
		text += fmt.Sprintf(", %sabout %s left", atMost(status), left)
	}
	return text
}

func standing(test notebook.Evidence) string {
	return fmt.Sprintf("%s: %s after %s, evidence %s", test.Arm, render.TestState(test.State), render.Plural(test.Blocks, "block"), render.Evidence(test.Evidence, test.Goal))
}

// Unproven names the tasks whose checks no solution has been seen to pass.
func Unproven(status notebook.Status) string {
	return "unproven, since no solution has been seen to pass their checks: " + strings.Join(status.Unproven, ", ")
}

// atMost qualifies the figures of a design that may stop early.
func atMost(status notebook.Status) string {
	if len(status.Evidence) == 0 {
		return ""
	}
	return "at most "
}

// timeLeft assumes that the remaining trials go at the pace so far.
func timeLeft(status notebook.Status, budget experiments.Budget) (time.Duration, bool) {
	if status.Scored == 0 || status.Scored == status.Planned || !status.State.Live() || status.Smoke {
		return 0, false
	}
	seconds := status.Seconds / float64(status.Scored) * float64(status.Planned-status.Scored)
	if budget.Time > 0 {
		seconds = min(seconds, budget.Time.Seconds()-status.Seconds)
	}
	return time.Duration(max(seconds, 1)) * time.Second, true
}
