// Package statusview puts into words how far a run has got.
package statusview

import (
	"fmt"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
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
	text += evidence(status, "\n  ")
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

// WithEvidence is the Summary and each sequential test, on one line.
func WithEvidence(status notebook.Status, budget experiments.Budget) string {
	return Summary(status, budget) + evidence(status, "; ")
}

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

// evidence says where each arm's sequential test stands, with a separator before each.
func evidence(status notebook.Status, separator string) string {
	text := ""
	for _, e := range status.Evidence {
		text += fmt.Sprintf("%s%s: %s after %s, evidence %s", separator, e.Arm, render.TestState(e.State), render.Plural(e.Blocks, "block"), render.Evidence(e.Evidence, e.Goal))
	}
	return text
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
