package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// How often the count is shown, when nothing else has happened.
const (
	redrawEvery    = time.Second
	plainLineEvery = 30 * time.Second
)

// progress shows on standard error how many things are done, and the time left: on a terminal as one
// updating line, and otherwise as a plain line now and then. Several goroutines may use it at once.
type progress struct {
	// above is the app to use until close. All that it says, prints or logs appears above the updating line.
	above *app

	out     io.Writer
	closed  chan struct{}
	closing sync.Once
	ticking sync.WaitGroup

	mu    sync.Mutex
	count workCount
	line  liveLine
}

// startProgress takes words that follow a count, such as "tasks checked". The caller must call close.
func (a *app) startProgress(what string, total int) *progress {
	p := &progress{out: a.stderr, line: newLiveLine(a.stderr), closed: make(chan struct{}), count: workCount{what: what, total: total, began: time.Now()}}
	above := *a
	above.stdout, above.stderr = aboveProgress{p, a.stdout}, aboveProgress{p, a.stderr}
	p.above = &above
	p.show()
	every := plainLineEvery
	if p.line.onTerminal() {
		every = redrawEvery
	}
	p.ticking.Go(func() { p.tick(every) })
	return p
}

// advance counts one more thing as done.
func (p *progress) advance() {
	p.update(func() { p.count.done, p.count.lastDone = p.count.done+1, time.Now() })
}

// setTotal replaces the total with a better estimate.
func (p *progress) setTotal(total int) {
	p.update(func() { p.count.total = total })
}

// close takes the updating line off the screen. A second call does nothing.
func (p *progress) close() {
	p.closing.Do(func() { close(p.closed) })
	p.ticking.Wait()
	p.update(func() { p.line = liveLine{} })
}

func (p *progress) tick(every time.Duration) {
	for {
		select {
		case <-p.closed:
			return
		case <-time.After(every):
			p.show()
		}
	}
}

func (p *progress) show() {
	p.update(func() {
		if !p.line.onTerminal() {
			_, _ = fmt.Fprintln(p.out, p.count.describe(time.Now()))
		}
	})
}

// update makes a change while the updating line is off the screen, and then draws it again.
func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line.erase()
	change()
	p.line.draw(p.count.describe(time.Now()))
}

// aboveProgress is a stream that shares the screen with the updating line. It must be given whole lines.
type aboveProgress struct {
	progress *progress
	stream   io.Writer
}

func (w aboveProgress) Write(lines []byte) (n int, err error) {
	w.progress.update(func() { n, err = w.stream.Write(lines) })
	return n, err
}

// workCount is how far some work has got.
type workCount struct {
	what            string
	done, total     int
	began, lastDone time.Time
}

func (c workCount) describe(now time.Time) string {
	text := fmt.Sprintf("%d/%d %s", c.done, max(c.done, c.total), c.what)
	if left := c.timeLeft(now).Round(time.Second); left > 0 {
		text += fmt.Sprintf(", about %s left", left)
	}
	return text
}

// timeLeft assumes that the rest goes at the pace so far. It is 0 when unknown.
func (c workCount) timeLeft(now time.Time) time.Duration {
	if c.done == 0 || c.done >= c.total {
		return 0
	}
	done, rest := time.Duration(c.done), time.Duration(c.total-c.done)
	onPace := c.lastDone.Sub(c.began)/done*rest - now.Sub(c.lastDone)
	// Once the next thing is overdue, the best case is that it ends now.
	bestCase := now.Sub(c.began) / (done + 1) * (rest - 1)
	return max(onPace, bestCase)
}
