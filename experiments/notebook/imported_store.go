package notebook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The limits of an imported experiment, over all its imports.
const (
	MaxImportedTrials = experiments.MaxTrials
	maxImportedArms   = experiments.MaxArms
	maxImportedCells  = 1_000_000 // tasks times arms, which is the size of a report
)

// Entry is one trial as an importer read it. The lab gives it its id, and its
// attempt too if it is Unpaired.
type Entry struct {
	Trial
	Control bool // its source has its arm as the control
	Suite   string
	Origin  string            // where it was read, for messages: FILE:LINE
	Details *io.SectionReader // its tickets, from Spool.Add; nil if it is a row alone
}

// Import is a request to store entries as an imported experiment.
type Import struct {
	Name    string
	Control string // by default the one stored, else the source's, else the arm named control, else the first
	Source  string
	Entries []Entry
}

// Receipt says what an import did.
type Receipt struct {
	Plan     Plan
	Added    int
	Invalid  int // among those added
	Known    int // stored already
	Revised  int // among those known: the score is the same, and another figure is not
	Repeated int // given more than once, alike

	Refused []string // the entries with an id that were left out, each with the reason
	Notes   []string // on names that have several digests
	Shared  []Shared // empty if nothing was added
}

// Import adds the entries that the experiment lacks. If a table's row is wrong, it stores none.
func (l *Lab) Import(ctx context.Context, request Import) (receipt Receipt, err error) {
	if err := tasks.CheckName(request.Name); err != nil {
		return receipt, badinput.Errorf("--as: %w", err)
	}
	lock, err := l.Lock(ctx, request.Name)
	if err != nil {
		return receipt, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	latest, err := l.importedPlan(request.Name)
	if err != nil {
		return receipt, err
	}
	stored, batches, err := l.importedTrials(request.Name, whole)
	if err != nil {
		return receipt, err
	}
	merged := merge(request.Name, stored, request.Entries)
	suites := suitesOf(latest.Experiment, request.Entries, &merged.problems)
	if err := merged.problems.Err(); err != nil {
		return receipt, err
	}
	planned, err := request.describe(latest.Experiment.Control, suites, stored, merged.added)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return receipt, err
	}
	var summary importSummary
	if len(merged.added) > 0 {
		if summary, err = l.summarise(planned, stored, merged.added); err != nil {
			return receipt, err
		}
	}
	merged.Plan, merged.Shared = latest, summary.Shared
	if digest.Of(planned) != digest.Of(latest.Experiment) {
		merged.Plan = Plan{Format: Format, Revision: latest.Revision + 1, Recorded: time.Now().UTC(), Experiment: planned}
	}
	err = l.storeImport(request, merged, merged.Plan.Revision > latest.Revision, len(batches)+1, summary)
	if errors.Is(err, fs.ErrExist) {
		return receipt, fmt.Errorf("another machine has just imported into %s; run this again", request.Name)
	}
	return merged.Receipt, err
}

// storeImport gives fs.ErrExist if another import came first: the lock holds only on one machine.
func (l *Lab) storeImport(request Import, merged *merger, newPlan bool, batch int, summary importSummary) error {
	// The plan goes first, so that a crash leaves no trial whose task or arm is unknown.
	if newPlan {
		if err := writeOnce(l.plans(request.Name).path(merged.Plan.Revision), merged.Plan); err != nil {
			return err
		}
	}
	if len(merged.added) == 0 {
		return nil
	}
	if taken, err := l.batchPath(request.Name, batch).exists(); taken || err != nil {
		return cmp.Or(err, fs.ErrExist)
	}
	if err := writeDetails(l.detailsPath(request.Name, batch), merged.added, merged.details); err != nil {
		return err
	}
	return writeBatch(l.batchPath(request.Name, batch), request.Source, summary, merged.added)
}

// importedPlan gives the zero plan for a name that is free.
func (l *Lab) importedPlan(name string) (Plan, error) {
	latest, found, err := l.latestPlan(name)
	if !found {
		return Plan{}, err
	}
	if !latest.Experiment.Imported {
		return Plan{}, badinput.Errorf("%s is an experiment that nightlab ran, and imported trials cannot join it; choose another name with --as", name)
	}
	return latest, nil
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

// describe gives the experiment that the trials make up.
func (request Import) describe(storedControl string, suites map[string]string, groups ...[]Trial) (experiments.Experiment, error) {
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
	case total > MaxImportedTrials || len(hasArm) > maxImportedArms || len(hasArm)*len(attempts) > maxImportedCells:
		return planned, badinput.Errorf("%d trials of %d arms on %d tasks are over the limit of %d trials, %d arms, or %d for arms times tasks; import parts under different names",
			total, len(hasArm), len(attempts), MaxImportedTrials, maxImportedArms, maxImportedCells)
	case hasArm["control"]:
		planned.Control = "control"
	}
	if i := slices.IndexFunc(request.Entries, func(entry Entry) bool { return entry.Control }); i >= 0 {
		planned.Control = request.Entries[i].Arm
	}
	planned.Control = cmp.Or(request.Control, storedControl, planned.Control, request.Entries[0].Arm)
	if !hasArm[planned.Control] {
		return planned, badinput.Errorf("--control: %s has no arm %q; %s", request.Name, planned.Control, offer(slices.Sorted(maps.Keys(hasArm))))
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
