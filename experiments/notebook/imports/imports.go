// Package imports adds trials that other tools ran to a lab, and reads their transcripts back.
// Package importers parses those tools' files into entries.
package imports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The limits of an imported experiment, over all its imports.
const (
	MaxTrials = experiments.MaxTrials
	maxArms   = experiments.MaxArms
	maxCells  = 1_000_000 // tasks times arms, which is the size of a report
)

// Entry is one trial as an importer read it. Add gives it its id, and its
// attempt too if it is Unpaired.
type Entry struct {
	notebook.Trial
	Control bool // its source has its arm as the control
	Suite   string
	Origin  string            // where it was read, for messages: FILE:LINE
	Details *io.SectionReader // its tickets, from Spool.Add; nil if it is a row alone
}

// Request asks to store entries as an imported experiment.
type Request struct {
	Name    string
	Control string // by default the one stored, else the source's, else the arm named control, else the first
	Source  string
	Entries []Entry
}

// Receipt says what an import did.
type Receipt struct {
	Plan     notebook.Plan
	Added    int
	Invalid  int // among those added
	Known    int // stored already
	Revised  int // among those known: the score is the same, and another figure is not
	Repeated int // given more than once, with the same figures

	Refused []string          // the entries with an id that were left out, each with the reason
	Notes   []string          // on names that have several digests
	Shared  []notebook.Shared // empty if nothing was added
}

// Add stores the entries that the experiment lacks. If a table's row is wrong, it stores none.
func Add(ctx context.Context, lab *notebook.Lab, request Request) (receipt Receipt, err error) {
	if err := tasks.CheckName(request.Name); err != nil {
		return receipt, badinput.Errorf("--as: %w", err)
	}
	lab = lab.WithContext(ctx)
	lock, err := lab.Lock(ctx, request.Name)
	if err != nil {
		return receipt, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()

	stored, err := lab.Batches(request.Name)
	if err != nil {
		return receipt, err
	}
	merged := merge(request.Name, stored.Trials, request.Entries)
	suites := suitesOf(stored.Plan.Experiment, request.Entries, &merged.problems)
	if err := merged.problems.Err(); err != nil {
		return receipt, err
	}
	planned, err := request.experiment(stored.Plan.Experiment.Control, suites, stored.Trials, merged.added)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return receipt, err
	}
	if len(merged.added) > 0 {
		if merged.Shared, err = sharedWithOthers(lab, planned, pooling.NewTrialSet(true, stored.Trials, merged.added)); err != nil {
			return receipt, err
		}
	}
	batch := notebook.Batch{Source: request.Source, Experiment: planned, Trials: merged.added, Shared: merged.Shared}
	if len(merged.details) > 0 {
		batch.Details = merged.writeArchive
	}
	if merged.Plan, err = stored.Append(batch); errors.Is(err, fs.ErrExist) {
		return receipt, fmt.Errorf("another machine has just imported into %s; run this again", request.Name)
	}
	return merged.Receipt, err
}

// sharedWithOthers finds the experiments that hold some of the same trials.
func sharedWithOthers(lab *notebook.Lab, planned experiments.Experiment, own pooling.TrialSet) (shared []notebook.Shared, err error) {
	err = lab.EachOverlapping(planned, func(other *notebook.Experiment, trials []notebook.Trial) {
		if copies := own.CopiesIn(pooling.NewTrialSet(other.Imported(), trials)); len(copies.ByArm) > 0 {
			shared = append(shared, notebook.Shared{Experiment: other.Name(), Arms: slices.Sorted(maps.Keys(copies.ByArm)), Identical: copies.Identical})
		}
	})
	return shared, err
}

func suitesOf(stored experiments.Experiment, entries []Entry, problems *Problems) map[string]string {
	suites := map[string]string{}
	for _, task := range stored.Tasks {
		suites[task.Name] = task.Suite
	}
	for i := range entries {
		entry := &entries[i]
		if known := suites[entry.Task]; known == "" {
			suites[entry.Task] = entry.Suite
		} else if entry.Suite != "" && entry.Suite != known && entry.Source == nil {
			problems.Add(entry.Origin, fmt.Errorf("task %q is in suite %q here, and in %q before; give each task one suite, or the two tasks different names", entry.Task, entry.Suite, known))
		}
	}
	return suites
}

// experiment gives the experiment that the trials make up.
func (request Request) experiment(storedControl string, suites map[string]string, groups ...[]notebook.Trial) (experiments.Experiment, error) {
	sizes, attempts, hasArm, total := map[cellKey]int{}, map[string]int{}, map[string]bool{}, 0
	for _, trials := range groups {
		total += len(trials)
		for i := range trials {
			key := cellOf(&trials[i])
			sizes[key]++
			attempts[key.task], hasArm[key.arm] = max(attempts[key.task], sizes[key]), true
		}
	}
	planned := experiments.Experiment{Name: request.Name, Imported: true, Design: experiments.Design{Kind: experiments.Fixed}}
	switch {
	case len(request.Entries) == 0:
		return planned, badinput.Errorf("%s holds no trials", request.Source)
	case total > MaxTrials || len(hasArm) > maxArms || len(hasArm)*len(attempts) > maxCells:
		return planned, badinput.Errorf("%d trials of %d arms on %d tasks are over the limit of %d trials, %d arms, or %d for arms times tasks; import parts under different names",
			total, len(hasArm), len(attempts), MaxTrials, maxArms, maxCells)
	case hasArm["control"]:
		planned.Control = "control"
	}
	if i := slices.IndexFunc(request.Entries, func(entry Entry) bool { return entry.Control }); i >= 0 {
		planned.Control = request.Entries[i].Arm
	}
	planned.Control = cmp.Or(request.Control, storedControl, planned.Control, request.Entries[0].Arm)
	if !hasArm[planned.Control] {
		return planned, badinput.Errorf("--control: %s has no arm %q; it has %s", request.Name, planned.Control, strings.Join(slices.Sorted(maps.Keys(hasArm)), ", "))
	}
	delete(hasArm, planned.Control)
	planned.Arms = lists.Map(append([]string{planned.Control}, slices.Sorted(maps.Keys(hasArm))...), func(name string) experiments.Arm {
		return experiments.Arm{Name: name}
	})
	planned.Tasks = lists.Map(slices.Sorted(maps.Keys(attempts)), func(name string) tasks.Task {
		return tasks.Task{Name: name, Suite: suites[name], Attempts: attempts[name]}
	})
	return planned, nil
}

const problemsShown = 10

// Problems collects what is wrong with a source, so that it can all be fixed at once.
type Problems struct {
	first []string
	count int
}

// Add notes a problem at a place, such as FILE:LINE.
func (p *Problems) Add(origin string, problem error) {
	if p.count++; p.count <= problemsShown {
		p.first = append(p.first, fmt.Sprintf("%s: %v", origin, problem))
	}
}

// Err lists the first problems, and is nil if there are none.
func (p *Problems) Err() error {
	if p.count == 0 {
		return nil
	}
	text := strings.Join(p.first, "\n  ")
	if more := p.count - len(p.first); more > 0 {
		text += fmt.Sprintf("\n  and %d more", more)
	}
	return badinput.Errorf("nothing was imported:\n  %s", text)
}
