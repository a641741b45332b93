package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/analysis/report/statusview"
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
	for _, line := range statusview.Opening(status, planned) {
		app.say("%s", line)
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
		p.line("%s: %s", status.State, statusview.Summary(status, p.budget))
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
		p.bar.Describe(statusview.WithEvidence(status, p.budget))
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
		how += "; " + statusview.WithEvidence(status, p.budget)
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
