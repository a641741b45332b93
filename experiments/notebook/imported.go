package notebook

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Imported reports whether the trials came from `nightlab import`.
func (e *Experiment) Imported() bool { return e.Plan.Experiment.Imported }

// RefuseImported fails for an imported experiment. The consequence ends the message.
func (e *Experiment) RefuseImported(consequence string) error {
	if !e.Imported() {
		return nil
	}
	return badinput.Errorf("%s was imported, not run by nightlab, so %s", e.Name(), consequence)
}

func (e *Experiment) importedResults(plans []Plan, into decoding) (Results, error) {
	trials, batches, err := e.Lab.importedTrials(e.Name(), into)
	results := Results{Plan: e.Plan, Protocol: importedProtocol(plans, batches, trials), State: Finished, Trials: trials}
	results.setSpend(importedSpend(trials))
	return results, err
}

func (e *Experiment) importedStatus() (Status, error) {
	trials, _, err := e.Lab.importedTrials(e.Name(), lean)
	status := Status{Revision: e.Plan.Revision, State: Finished, Imported: true, Spend: importedSpend(trials), Planned: len(trials), Underway: []Underway{}}
	for i := range trials {
		if trials[i].Score == nil {
			status.Invalid++
		}
	}
	status.Scored = len(trials) - status.Invalid
	return status, err
}

func importedSpend(trials []Trial) (spend Spend) {
	for i := range trials {
		spend.Add(trials[i].Cost)
	}
	return spend
}

// FindImported finds a trial by the id that users type. It gives nil if the
// id does not begin with the name of an imported experiment.
func (l *Lab) FindImported(id string) (*Trial, error) {
	name, _, _ := strings.Cut(id, "/")
	experiment, err := l.Experiment(name)
	if badinput.Is(err) || err == nil && !experiment.Imported() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	trials, _, err := l.importedTrials(name, whole)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(trials, func(trial Trial) bool { return trial.ID == id })
	if i < 0 {
		return nil, badinput.Errorf("there is no trial %s; `nightlab trials %s` lists them", id, name)
	}
	return &trials[i], nil
}

// Batch is what one import adds to an experiment.
type Batch struct {
	Source     string
	Experiment experiments.Experiment // with the tasks and arms of all trials so far
	Trials     []Trial
	Shared     []Shared
	Details    func(io.Writer) error // writes the archive of the trials' tickets; nil if there is none
}

// Batches is what has been imported under one name.
type Batches struct {
	Plan   Plan // zero if the name is free
	Trials []Trial

	lab   *Lab
	name  string
	count int
}

// Batches reads what has been imported under a name, in order to add to it. The caller holds the experiment's lock.
func (l *Lab) Batches(name string) (*Batches, error) {
	plan, found, err := l.latestPlan(name)
	if err != nil {
		return nil, err
	}
	if found && !plan.Experiment.Imported {
		return nil, badinput.Errorf("%s is an experiment that nightlab ran, and imported trials cannot join it; choose another name with --as", name)
	}
	trials, headers, err := l.importedTrials(name, whole)
	return &Batches{Plan: plan, Trials: trials, lab: l, name: name, count: len(headers)}, err
}

// Append stores one batch, and gives the plan that is then in force. It gives fs.ErrExist
// if another import came first, which is possible because the lock is local to a machine.
func (b *Batches) Append(batch Batch) (Plan, error) {
	l, plan := b.lab, b.Plan
	// The plan goes first, so that a crash leaves no trial whose task or arm is unknown.
	if digest.Of(batch.Experiment) != digest.Of(plan.Experiment) {
		plan = Plan{Format: Format, Revision: plan.Revision + 1, Recorded: time.Now().UTC(), Experiment: batch.Experiment}
		if err := store.WriteOnce(l.ctx, l.plans(b.name).Path(plan.Revision), plan); err != nil {
			return plan, err
		}
	}
	if len(batch.Trials) == 0 {
		return plan, nil
	}
	rows, details := l.batchPath(b.name, b.count+1), l.detailsPath(b.name, b.count+1)
	if taken, err := rows.Exists(l.ctx); taken || err != nil {
		return plan, cmp.Or(err, fs.ErrExist)
	}
	// An archive that is there already was left by a crash before its batch was written.
	err := details.Remove(l.ctx)
	if err == nil && batch.Details != nil {
		err = details.Create(l.ctx, batch.Details)
	}
	if err != nil {
		return plan, err
	}
	summary := importSummary{Arms: summariseArms(b.Trials, batch.Trials), Shared: batch.Shared}
	return plan, writeBatch(l.ctx, rows, batch.Source, summary, batch.Trials)
}

// DetailArchives names the archive of each of an experiment's batches. A batch without details has no such file.
func (l *Lab) DetailArchives(name string) (paths []store.Path, err error) {
	for number := 1; ; number++ {
		if stored, err := l.batchPath(name, number).Exists(l.ctx); !stored {
			return paths, err
		}
		paths = append(paths, l.detailsPath(name, number))
	}
}

// batchHeader is the first line of a batch's file. Each further line is a trial.
type batchHeader struct {
	Format   int       `json:"format"`
	Recorded time.Time `json:"recorded"`
	Source   string    `json:"source"`
	Trials   int       `json:"trials"`

	Summary importSummary `json:"summary,omitzero"`
}

func (l *Lab) batchPath(name string, number int) store.Path {
	return l.experimentDir(name).Join(fmt.Sprintf("imported-%d.jsonl", number))
}

// readBatches gives the header of each batch, and calls readRest with a decoder at its first trial.
func (l *Lab) readBatches(name string, readRest func(batchHeader, *jsontext.Decoder) error) (headers []batchHeader, err error) {
	for {
		path := l.batchPath(name, len(headers)+1)
		file, err := path.Open(l.ctx)
		if err != nil {
			return headers, store.Ignore(fs.ErrNotExist, err)
		}
		var header batchHeader
		decoder := jsontext.NewDecoder(file, bulk)
		if err = json.UnmarshalDecode(decoder, &header); err == nil {
			err = readRest(header, decoder)
		}
		if err = errors.Join(err, file.Close()); errors.Is(err, bucket.ErrUnreachable) {
			return nil, err
		} else if err != nil {
			return nil, store.Damaged(path.String(), err)
		}
		headers = append(headers, header)
	}
}

// importedTrials gives the trials of all batches, and the batches' headers.
func (l *Lab) importedTrials(name string, into decoding) (trials []Trial, headers []batchHeader, err error) {
	headers, err = l.readBatches(name, func(header batchHeader, decoder *jsontext.Decoder) (err error) {
		trials = slices.Grow(trials, min(max(header.Trials, 0), experiments.MaxTrials))
		for i := 0; err == nil && i < header.Trials; i++ {
			trials = append(trials, Trial{})
			err = json.UnmarshalDecode(decoder, into(&trials[len(trials)-1]))
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return trials, headers, nil
}

func writeBatch(ctx context.Context, path store.Path, source string, summary importSummary, trials []Trial) error {
	return path.Create(ctx, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		encoder := jsontext.NewEncoder(buffered, bulk)
		err := json.MarshalEncode(encoder, batchHeader{Format: Format, Recorded: time.Now().UTC(), Source: source, Trials: len(trials), Summary: summary})
		for i := 0; err == nil && i < len(trials); i++ {
			err = json.MarshalEncode(encoder, &trials[i])
		}
		return errors.Join(err, buffered.Flush())
	})
}

func (l *Lab) detailsPath(name string, batch int) store.Path {
	return l.experimentDir(name).Join(fmt.Sprintf("imported-%d.zip", batch))
}

// importSummary is what other experiments' reports need to know of an imported one, so that they read none
// of its trials. Each batch's header has one for all the trials so far, unless an earlier release wrote it.
type importSummary struct {
	Arms   map[string]importedArm `json:"arms,omitempty"`
	Shared []Shared               `json:"shared,omitempty"`
}

type importedArm struct {
	Settings string `json:"settings,omitempty"` // a digest of what its source recorded
	Scripted bool   `json:"scripted,omitempty"`
	Tasks    int    `json:"tasks"` // with a score
}

// Shared names another experiment that holds some of an import's trials.
type Shared struct {
	Experiment string   `json:"experiment"`
	Arms       []string `json:"arms"`
	Identical  bool     `json:"identical,omitempty"` // the two hold the same trials and scores, and no others
}

func summariseArms(groups ...[]Trial) map[string]importedArm {
	arms, scored := map[string]importedArm{}, map[cell]bool{}
	for _, trials := range groups {
		for i := range trials {
			t := &trials[i]
			arm, known := arms[t.Arm]
			if !known {
				arm = importedArm{Settings: settingsOf(t), Scripted: t.Scripted}
			}
			if t.Score != nil && !scored[cell{t.Task, t.Arm}] {
				scored[cell{t.Task, t.Arm}] = true
				arm.Tasks++
			}
			arms[t.Arm] = arm
		}
	}
	return arms
}

// cell is one arm on one task.
type cell struct{ task, arm string }

// settingsOf identifies an imported arm's settings. Another tool's digest may not cover them all, so the arm's name is added to it.
func settingsOf(t *Trial) string {
	switch {
	case t.Source == nil || t.Source.ArmDigest == "":
		return ""
	case t.Source.Tool == ownTool:
		return t.Source.ArmDigest
	}
	return digest.Of([]string{t.Source.Tool, t.Arm, t.Source.ArmDigest})
}
