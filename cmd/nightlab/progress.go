package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// progress prints a line for each trial that ends. On a terminal, a live line stays below them.
type progress struct {
	app    *app
	status func() notebook.Status
	budget experiments.Budget
	stop   func()

	mu      sync.Mutex
	bar     *progressbar.ProgressBar // nil when piped
	waiting string
	state   notebook.State
}

func startProgress(app *app, experiment *notebook.Experiment, current func() notebook.Status) *progress {
	planned, status := experiment.Plan.Experiment, current()
	app.say("%s: %s%s, %d at a time; %d already scored",
		planned.Name, atMost(status), view.Plural(status.Planned, "trial"), planned.Concurrency, status.Scored)
	if status.Smoke {
		app.say("smoke run: only the first block, one trial of each arm on %s", planned.Blocks()[0].Task)
	}
	if len(status.Unproven) > 0 {
		app.say("%s", unproven(status))
	}
	p := &progress{app: app, status: current, budget: planned.Budget, state: status.State}
	if isTerminal(app.stderr) {
		p.bar = progressbar.NewOptions(status.Planned, progressbar.OptionSetWriter(app.stderr), progressbar.OptionSetWidth(10),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish())
	}
	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() { p.tick(ctx) })
	p.stop = func() {
		cancel()
		ticking.Wait()
		p.clear()
	}
	return p
}

func unproven(status notebook.Status) string {
	return "unproven, since no solution has been seen to pass their checks: " + strings.Join(status.Unproven, ", ")
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) tick(ctx context.Context) {
	for ticks := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			p.update(p.status())
		}
	}
}

func (p *progress) update(status notebook.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if status.State != p.state && status.State.Live() {
		p.line("%s: %s", status.State, summary(status, p.budget))
	}
	waiting := ""
	for _, one := range status.Underway {
		waiting = max(waiting, one.Waiting)
	}
	if waiting != "" && waiting != p.waiting {
		p.line("waiting for the model server: %s", waiting)
	}
	p.state, p.waiting = status.State, waiting
	if p.bar != nil {
		p.bar.Describe(summary(status, p.budget) + evidence(status, "; "))
		_ = p.bar.Set(status.Scored + status.Invalid)
	}
}

func (p *progress) recorded(result notebook.Trial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	how := "invalid: " + view.Brief(result.Cause)
	if result.Score != nil {
		how = fmt.Sprintf("%.2f %s", *result.Score, result.Outcome)
	}
	status := p.status()
	if p.bar == nil {
		how += "; " + summary(status, p.budget) + evidence(status, "; ")
	}
	p.line("%s %s", result.ID, how)
}

func (p *progress) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line("%s", text)
}

func (p *progress) line(format string, args ...any) {
	p.clear()
	p.app.say(time.Now().Format(time.TimeOnly)+" "+format, args...)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// summary is one line on how far a run has got.
func summary(status notebook.Status, budget experiments.Budget) string {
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
		text += fmt.Sprintf(", $%.2f of $%.2f", status.Spend.Dollars, budget.Cost)
	default:
		text += fmt.Sprintf(", $%.2f", status.Spend.Dollars)
	}
	if budget.Time > 0 && !status.State.Live() {
		text += fmt.Sprintf(", %s of %s used", view.Duration(status.Seconds), budget.Time)
	}
	if left, known := timeLeft(status, budget); known {
		text += fmt.Sprintf(", %sabout %s left", atMost(status), left)
	}
	return text
}

// atMost qualifies the figures of a design that may stop early.
func atMost(status notebook.Status) string {
	if len(status.Evidence) == 0 {
		return ""
	}
	return "at most "
}

// evidence says where each arm's sequential test stands, with a separator before each.
func evidence(status notebook.Status, separator string) string {
	text := ""
	for _, e := range status.Evidence {
		text += fmt.Sprintf("%s%s: %s after %s, evidence %s", separator, e.Arm, view.TestState(e.State), view.Plural(e.Blocks, "block"), view.Evidence(e.Evidence, e.Goal))
	}
	return text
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
