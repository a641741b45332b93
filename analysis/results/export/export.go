// Package export writes an experiment as files that other tools read: ATIF, patches and CSV.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript/atif"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Table is the name of the CSV file in an export.
const Table = "trials.csv"

const maxNameBytes = 80

// An export holds transcripts and the output of hidden checks, so it is as private as the lab.
const (
	folderMode = 0o700
	fileMode   = 0o600
)

// Export is a request to write an experiment out.
type Export struct {
	Results notebook.Results
	Tickets func(notebook.Trial) ([]imports.Detail, error)
	Version string // of nightlab
}

// Summary counts what was written.
type Summary struct {
	Trials, Trajectories, Patches int
	Freed                         int // the trials that gc left with no patches
}

type writer struct {
	Export
	Summary
	root   *os.Root
	suites map[string]string
	arms   map[string]experiments.Arm
}

// To writes into a folder that is new or empty. The table comes last, so an export that has it is complete.
func (e Export) To(ctx context.Context, dir string) (summary Summary, err error) {
	if names, err := os.ReadDir(dir); len(names) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return summary, badinput.Errorf("--to: %s is in use, and an export never overwrites; name a new or empty folder", dir)
	}
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return summary, badinput.Errorf("--to: %w", err)
	}
	w := &writer{Export: e, suites: map[string]string{}, arms: map[string]experiments.Arm{}}
	if w.root, err = os.OpenRoot(dir); err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, w.root.Close()) }()
	for _, task := range e.Results.Plan.Experiment.Tasks {
		w.suites[task.Name] = task.Suite
	}
	for _, arm := range e.Results.Plan.Experiment.Arms {
		w.arms[arm.Name] = arm
	}
	rows := report.ExportRows(e.Results)
	for _, trial := range rows {
		if err := cmp.Or(ctx.Err(), w.trial(*trial)); err != nil {
			return summary, fmt.Errorf("%s: %w", trial.ID, err)
		}
	}
	return w.Summary, w.create(Table, func(out io.Writer) error {
		return report.WriteExport(out, rows, w.suites, e.Results.Plan.Experiment.Control)
	})
}

func (w *writer) create(name string, write func(io.Writer) error) error {
	if err := w.root.MkdirAll(path.Dir(name), folderMode); err != nil {
		return err
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (w *writer) trial(trial notebook.Trial) error {
	tickets, err := w.Tickets(trial)
	if err != nil {
		return err
	}
	dir := path.Join("trials", fmt.Sprintf("%s__%s__%d", fileName(trial.Task), fileName(trial.Arm), trial.Attempt))
	record := imports.Exported{
		Format: notebook.Format, Suite: w.suites[trial.Task], Control: trial.Arm == w.Results.Plan.Experiment.Control,
		Trial: trial, Tickets: make([]imports.ExportedTicket, len(tickets)),
	}
	for i, ticket := range tickets {
		if record.Tickets[i], err = w.ticket(dir, trial, i+1, ticket); err != nil {
			return err
		}
	}
	w.Trials++
	if len(tickets) > 0 && tickets[0].Freed {
		w.Freed++
	}
	return w.create(path.Join(dir, imports.ExportedFile), func(out io.Writer) error { return render.WriteJSON(out, record) })
}

func (w *writer) ticket(dir string, trial notebook.Trial, number int, ticket imports.Detail) (imports.ExportedTicket, error) {
	files := imports.ExportedTicket{Graded: ticket.Graded, Credit: ticket.Credit}
	if ticket.Diff != "" {
		files.Patch = fmt.Sprintf("ticket.%d.patch", number)
		w.Patches++
		if err := w.create(path.Join(dir, files.Patch), func(out io.Writer) error {
			_, err := io.WriteString(out, ticket.Diff)
			return err
		}); err != nil {
			return files, err
		}
	}
	if ticket.Transcript == nil {
		return files, nil
	}
	used := ticket.Transcript.Measures()
	if ticket.Graded != nil {
		used = ticket.Graded.Measures
	}
	trajectory := atif.From(ticket.Transcript, used, atif.Label{Trial: trial.ID, Task: trial.Task, Arm: trial.Arm, Ticket: number}, w.agent(trial, number))
	files.Trajectory = fmt.Sprintf("trajectory.%d.json", number)
	w.Trajectories++
	return files, w.create(path.Join(dir, files.Trajectory), func(out io.Writer) error { return render.WriteJSON(out, trajectory) })
}

func (w *writer) agent(trial notebook.Trial, ticket int) atif.Agent {
	if w.Results.Plan.Experiment.Imported {
		return atif.Agent{Name: trial.Arm, Version: cmp.Or(trial.Agent, "unknown")}
	}
	arm := w.arms[trial.Arm].At(ticket)
	return atif.Agent{Name: string(arm.Agent), Version: cmp.Or(trial.Agent, "nightlab "+w.Version), Model: arm.Model.ID}
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9.-]+|^[.-]+`)

// fileName is safe on any file system, and differs for names that differ, even only in case.
func fileName(name string) string {
	plain := unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	if plain = strings.TrimLeft(plain[:min(len(plain), maxNameBytes)], ".-"); plain == name {
		return name
	}
	return plain + "_" + digest.Of(name)[:10]
}
