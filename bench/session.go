//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// session is one comparison.
type session struct {
	options
	ready    []*readyContender
	results  results
	loads    []float64
	absent   []string // why a contender that needs Docker was left out; this does not fail the benchmark
	failures []string
}

// compare writes the table even if some runs fail, and then returns an error.
func compare(ctx context.Context, o options, w io.Writer) (err error) {
	began := time.Now()
	scratch, err := os.MkdirTemp("", "nightlab-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, filetree.RemoveAll(scratch)) }()
	s := &session{options: o, results: results{}}
	for _, c := range o.contenders {
		e, failure := setUp(c, o.installed[c.name], scratch)
		if failure == nil {
			defer func() { err = errors.Join(err, e.tearDown()) }()
			_, failure = e.perform(ctx, short, 0) // warms the page cache and compiles Python's bytecode
		}
		switch {
		case failure == nil:
			s.ready = append(s.ready, e)
		case c.docker:
			s.absent = append(s.absent, problem(c.name+" cannot run here", failure))
		default:
			s.failures = append(s.failures, problem(c.name+" could not run", failure))
		}
	}
	for _, r := range o.rows {
		if err := s.measure(ctx, r); err != nil {
			return err
		}
	}
	if len(s.results) == 0 {
		return errors.New("nothing was measured")
	}
	if err := s.document(time.Since(began)).Write(w, render.Markdown); err != nil {
		return err
	}
	if len(s.failures) > 0 {
		return errors.New("some runs failed")
	}
	return nil
}

// measure lets the contenders take turns, so that a change in load falls on all of them.
func (s *session) measure(ctx context.Context, r row) error {
	for round := range s.runs {
		for _, e := range s.ready {
			if !slices.Contains(r.contenders, e.name) || round > 0 && slices.Contains(r.once, e.name) {
				continue
			}
			measured, err := r.measure(ctx, e)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				s.failures = append(s.failures, problem(e.name+" failed on "+r.name, err))
				continue
			}
			log.Printf("%s, %s: %v", r.name, e.name, measured)
			for key, value := range measured {
				at := cell{r.name, key, e.name}
				s.results[at] = append(s.results[at], value)
			}
			if err := s.noteLoad(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) noteLoad() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	load, err := proc.LoadAvg()
	if err == nil {
		s.loads = append(s.loads, load.Load1)
	}
	return err
}

// problem logs the whole error, and returns a short note.
func problem(what string, err error) string {
	log.Printf("%s: %v", what, err)
	return what + ": " + ending(err.Error(), 300)
}

func (s *session) document(took time.Duration) render.Document {
	var names, setups []string
	for _, e := range s.ready {
		names, setups = append(names, e.name), append(setups, e.describe())
	}
	return render.Document{Title: "Harness overhead, with a scripted model that answers at once", Sections: []render.Section{
		{Table: s.results.table(s.rows, names), Notes: slices.Concat(s.failures, s.absent)},
		{Title: "Method", Sentences: []string{
			fmt.Sprintf("Figures are medians of %s, with their range, after a warm-up. The ratio is nightlab's figure over the best peer's. "+
				"Harbor's costs, the peers' kills and the largest run are measured once.", render.Plural(s.runs, "run")),
			"In every run that counts, each trial passed its check and the server saw the expected number of calls. There is no network but loopback.",
			fmt.Sprintf("CPU is the user and system time of a cgroup that holds all of a contender's processes, and not the model server. "+
				"Memory is the highest sum of their proportional set sizes, read every %s.", memoryInterval),
			fmt.Sprintf("This took %s on %s, at a load average of %s.", took.Round(time.Second), render.Plural(runtime.NumCPU(), "core"), spread(s.loads)),
		}},
		{Title: "Contenders", Sentences: setups},
	}}
}
