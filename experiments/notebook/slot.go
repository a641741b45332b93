package notebook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Slot gives access to one trial's files in the lab, whether or not it has run.
type Slot struct {
	ID   experiments.TrialID
	Task tasks.Task
	Arm  experiments.Arm // with the changes that are on in this trial
	// Key names the trial's files. It has a digest of all that the agent is given, so that
	// work begun before an edit is never continued after it.
	Key        string
	grading    string // which of the trial's grades is read and written
	experiment *Experiment
}

// Slot finds one of the plan's trials.
func (e *Experiment) Slot(id experiments.TrialID) (*Slot, error) {
	if err := e.RefuseImported("its trials have no workspace or journal"); err != nil {
		return nil, err
	}
	task, hasTask := e.tasks[id.Task]
	arm, hasArm := e.arms[id.Arm]
	if !hasTask || !hasArm || id.Attempt < 1 || id.Attempt > task.value.Attempts {
		return nil, badinput.Errorf("there is no trial %s; `nightlab trials %s` lists them", id, e.Name())
	}
	inputs := []string{id.String(), task.value.WorkDigest(), arm.digest}
	if arm.value.Agent == experiments.Oracle {
		inputs = append(inputs, digest.Of(lists.Map(task.value.Solutions(), func(patch string) []byte { return []byte(patch) })))
	}
	if planned := e.Plan.Experiment; planned.Changes != nil {
		arm.value = planned.Changes.Sum(id.Arm, planned.ChangesOf(id))
		inputs = append(inputs, arm.value.Digest())
	}
	suffix := digest.Of(inputs)[:12]
	key := fmt.Sprintf("%s.%s.%d.%s", id.Task, id.Arm, id.Attempt, suffix)
	return &Slot{ID: id, Task: task.value, Arm: arm.value, Key: key, grading: e.Plan.Gradings[id.Task], experiment: e}, nil
}

// SlotOf finds the slot of one of the experiment's results.
func (e *Experiment) SlotOf(trial Trial) (*Slot, error) {
	return e.Slot(experiments.TrialID{Experiment: e.Name(), Task: trial.Task, Arm: trial.Arm, Attempt: trial.Attempt})
}

// FindSlot finds a trial by the id that users type.
func (l *Lab) FindSlot(text string) (*Slot, error) {
	id, err := parseTrialID(text)
	if err != nil {
		return nil, err
	}
	experiment, err := l.Experiment(id.Experiment)
	if err != nil {
		return nil, err
	}
	return experiment.Slot(id)
}

// FindSlot is Lab.FindSlot for an id that begins with this experiment's name.
func (e *Experiment) FindSlot(text string) (*Slot, error) {
	id, err := parseTrialID(text)
	if err != nil {
		return nil, err
	}
	return e.Slot(id)
}

func parseTrialID(text string) (experiments.TrialID, error) {
	parts := strings.Split(text, "/")
	attempt, err := strconv.Atoi(parts[len(parts)-1])
	if len(parts) != 4 || err != nil {
		return experiments.TrialID{}, badinput.Errorf("%q is not a trial; write EXPERIMENT/TASK/ARM/ATTEMPT, as `nightlab trials` prints it", text)
	}
	return experiments.TrialID{Experiment: parts[0], Task: parts[1], Arm: parts[2], Attempt: attempt}, nil
}

// Experiment is the experiment that the trial belongs to.
func (s *Slot) Experiment() *Experiment { return s.experiment }

func (s *Slot) ctx() context.Context { return s.experiment.Lab.ctx }

func (s *Slot) workDir() store.Path { return s.experiment.dir.Join("work", s.Key) }

// Measures sums every ticket begun, graded or not.
func (s *Slot) Measures() (transcript.Measures, error) {
	graded, err := s.Tickets()
	if err != nil {
		return transcript.Measures{}, err
	}
	open, err := s.transcriptsAfter(len(graded))
	if err != nil {
		return transcript.Measures{}, err
	}
	parts := lists.Map(graded, func(ticket Ticket) transcript.Measures { return ticket.Measures })
	return transcript.Sum(append(parts, lists.Map(open, (*transcript.Transcript).Measures)...)), nil
}

func (s *Slot) tickets() store.Series[Ticket] {
	return store.Series[Ticket]{Prefix: s.workDir().Join(store.GradePrefix(s.grading) + "ticket-")}
}

// Tickets gives the graded tickets, in order.
func (s *Slot) Tickets() ([]Ticket, error) { return s.tickets().All(s.ctx()) }

// SaveTicket stores a graded ticket.
func (s *Slot) SaveTicket(ticket Ticket) error {
	if err := s.journalPath(ticket.Number).SealJournal(s.ctx()); err != nil {
		return err
	}
	return store.WriteFirst(s.ctx(), s.tickets().Path(ticket.Number), ticket)
}

func (s *Slot) resultPath() store.Path {
	return s.experiment.dir.Join("trials", s.Key+store.ResultSuffix(s.grading))
}

func (s *Slot) invalids() store.Series[Record] {
	return store.Series[Record]{Prefix: s.experiment.dir.Join("trials", s.Key+"."+store.GradePrefix(s.grading)+"invalid-")}
}

// Save fills in the record's ids and digests, and stores it. Only the first scored
// record of a grading is kept. Invalid ones are all kept, in files of their own.
func (s *Slot) Save(record *Record) error {
	record.Format, record.Grading = Format, s.grading
	record.ID, record.Task, record.Arm, record.Attempt = s.ID.String(), s.ID.Task, s.ID.Arm, s.ID.Attempt
	record.TaskDigest, record.ArmDigest = s.experiment.tasks[s.ID.Task].digest, s.experiment.arms[s.ID.Arm].digest
	if on := s.experiment.Plan.Experiment.ChangesOf(s.ID); on != nil {
		record.Changes = lists.Map(on, func(change experiments.Arm) string { return change.Name })
	}
	if record.Score == nil {
		return s.invalids().Add(s.ctx(), *record)
	}
	return store.WriteFirst(s.ctx(), s.resultPath(), record)
}

// Scored reports whether the trial has its result.
func (s *Slot) Scored() (bool, error) { return s.resultPath().Exists(s.ctx()) }

// Record gives the trial's result, or else its latest invalid record, or else nil.
func (s *Slot) Record() (*Record, error) {
	record, found, err := store.Read[Record](s.ctx(), s.resultPath())
	if found {
		return &record, nil
	}
	if err != nil {
		return nil, err
	}
	invalid, err := s.invalids().All(s.ctx())
	if len(invalid) == 0 {
		return nil, err
	}
	return &invalid[len(invalid)-1], err
}

func (s *Slot) refusals(ticket int) store.Series[Refusal] {
	return store.Series[Refusal]{Prefix: s.workDir().Join(fmt.Sprintf("refused-%d-", ticket))}
}

// AddRefusal stores a refusal at once, so that it outlives a crash.
func (s *Slot) AddRefusal(ticket int, refusal Refusal) error {
	return s.refusals(ticket).Add(s.ctx(), refusal)
}

// Refusals lists the distinct refusals of a ticket's agent, oldest first.
func (s *Slot) Refusals(ticket int) (distinct []Refusal, err error) {
	all, err := s.refusals(ticket).All(s.ctx())
	seen := map[Refusal]bool{}
	for _, refusal := range all {
		if !seen[refusal] {
			distinct, seen[refusal] = append(distinct, refusal), true
		}
	}
	return distinct, err
}

// Freed reports whether gc has freed the trial's snapshots.
func (s *Slot) Freed() (bool, error) { return s.workDir().Join(store.FreedFile).Exists(s.ctx()) }

// RefuseFreed fails for a trial whose snapshots gc freed. The consequence ends the message.
func (s *Slot) RefuseFreed(consequence string) error {
	if freed, err := s.Freed(); !freed {
		return err
	}
	return badinput.Errorf("`nightlab gc` freed the files of %s, so %s", s.ID, consequence)
}

func (s *Slot) journalPath(ticket int) store.Path {
	return s.workDir().Join(fmt.Sprintf("ticket-%d.jsonl", ticket))
}

// ErrSuperseded says that another worker has written to the journal since this one opened it.
var ErrSuperseded = store.ErrSuperseded

// OpenJournal opens a ticket's journal for appending. If several workers have
// it open in a bucket, the first to write continues, and the others get ErrSuperseded.
func (s *Slot) OpenJournal(ticket int) (*transcript.Journal, error) {
	return s.journalPath(ticket).OpenJournal(s.ctx())
}

// Transcript reads a ticket's journal.
func (s *Slot) Transcript(ticket int) (t *transcript.Transcript, err error) {
	err = s.journalPath(ticket).ReadJournal(s.ctx(), func(source transcript.Source) error {
		t, err = source.Transcript()
		return err
	})
	return t, err
}

// Points gives the point after each whole turn of a graded ticket.
func (s *Slot) Points(ticket int) (points []transcript.Point, err error) {
	graded, _, err := store.Read[Ticket](s.ctx(), s.tickets().Path(ticket))
	if err != nil {
		return nil, err
	}
	err = s.journalPath(ticket).ReadJournal(s.ctx(), func(source transcript.Source) error {
		points, err = source.Points(graded.Before)
		return err
	})
	return points, err
}

// Inherit begins a ticket's journal as a copy of source's, whole or not at all.
// A journal that has begun stays as it is.
func (s *Slot) Inherit(ticket int, source *Slot, shared transcript.Shared) error {
	return store.Ignore(fs.ErrExist, s.journalPath(ticket).BeginJournal(s.ctx(), func(w io.Writer) error {
		return source.journalPath(ticket).ReadJournal(s.ctx(), func(original transcript.Source) error { return original.Inherit(w, shared) })
	}))
}

// Transcripts reads the journal of every ticket begun.
func (s *Slot) Transcripts() ([]*transcript.Transcript, error) { return s.transcriptsAfter(0) }

func (s *Slot) transcriptsAfter(ticket int) ([]*transcript.Transcript, error) {
	var all []*transcript.Transcript
	for {
		one, err := s.Transcript(ticket + len(all) + 1)
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
}
