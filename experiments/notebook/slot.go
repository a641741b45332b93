package notebook

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Slot is one trial's place in the lab, whether or not it has run.
type Slot struct {
	ID   experiments.TrialID
	Task tasks.Task
	Arm  experiments.Arm
	// Key names the trial's files. It covers all that the agent meets, so that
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
	met := []string{id.String(), task.value.WorkDigest(), arm.digest}
	if arm.value.Agent == experiments.Oracle {
		met = append(met, digest.Of(lists.Map(task.value.Solutions(), func(patch string) []byte { return []byte(patch) })))
	}
	suffix := digest.Of(met)[:12]
	key := fmt.Sprintf("%s.%s.%d.%s", id.Task, id.Arm, id.Attempt, suffix)
	return &Slot{ID: id, Task: task.value, Arm: arm.value, Key: key, grading: e.Plan.Gradings[id.Task], experiment: e}, nil
}

// SlotOf finds the place of one of the experiment's results.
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

func (s *Slot) workDir() address { return s.experiment.dir.join("work", s.Key) }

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

func (s *Slot) tickets() series[Ticket] {
	return series[Ticket]{prefix: s.workDir().join(gradeMark(s.grading) + "ticket-")}
}

// Tickets gives the graded tickets, in order.
func (s *Slot) Tickets() ([]Ticket, error) { return s.tickets().all() }

// SaveTicket stores a graded ticket.
func (s *Slot) SaveTicket(ticket Ticket) error {
	if err := s.journals().sealJournal(s.journalPath(ticket.Number).key); err != nil {
		return err
	}
	return writeFirst(s.tickets().path(ticket.Number), ticket)
}

func (s *Slot) resultPath() address {
	return s.experiment.dir.join("trials", s.Key+resultEnding(s.grading))
}

func (s *Slot) invalids() series[Record] {
	return series[Record]{prefix: s.experiment.dir.join("trials", s.Key+"."+gradeMark(s.grading)+"invalid-")}
}

// Save fills in whose record it is, and stores it. A grading has one scored
// record of a trial, the first; invalid ones are kept beside it.
func (s *Slot) Save(record *Record) error {
	record.Format, record.Grading = Format, s.grading
	record.ID, record.Task, record.Arm, record.Attempt = s.ID.String(), s.ID.Task, s.ID.Arm, s.ID.Attempt
	record.TaskDigest, record.ArmDigest = s.experiment.tasks[s.ID.Task].digest, s.experiment.arms[s.ID.Arm].digest
	if record.Score == nil {
		return s.invalids().add(*record)
	}
	return writeFirst(s.resultPath(), record)
}

// Scored reports whether the trial has its result.
func (s *Slot) Scored() (bool, error) { return s.resultPath().exists() }

// Record gives the trial's result, or else its latest invalid record, or else nil.
func (s *Slot) Record() (*Record, error) {
	record, found, err := read[Record](s.resultPath())
	if found {
		return &record, nil
	}
	if err != nil {
		return nil, err
	}
	invalid, err := s.invalids().all()
	if len(invalid) == 0 {
		return nil, err
	}
	return &invalid[len(invalid)-1], err
}
