package notebook

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// MaxText is the most bytes in a note, a claim or a reason.
const MaxText = 64 << 10

// Note is text about an experiment, or about the arm, task or trial that it names.
type Note struct {
	Experiment string    `json:"experiment"`
	Arm        string    `json:"arm,omitempty"`
	Task       string    `json:"task,omitempty"`
	Trial      string    `json:"trial,omitempty"`
	Text       string    `json:"text"`
	Recorded   time.Time `json:"recorded"`
}

// Subject says what the note is about, within its experiment.
func (n Note) Subject() string {
	switch {
	case n.Trial != "":
		return "the trial " + n.Trial
	case n.Arm != "" && n.Task != "":
		return "the arm " + n.Arm + " at the task " + n.Task
	case n.Arm != "":
		return "the arm " + n.Arm
	case n.Task != "":
		return "the task " + n.Task
	}
	return "the experiment " + n.Experiment
}

func entries[T any](l *Lab, kind string) store.Series[T] {
	return store.Series[T]{Prefix: l.root.Join("notebook", kind+"-")}
}

// Notes lists the lab's notes, oldest first.
func (l *Lab) Notes() ([]Note, error) { return entries[Note](l, "note").All(l.ctx) }

// NotesOn lists the notes on one trial, oldest first.
func (l *Lab) NotesOn(trial string) ([]Note, error) {
	notes, err := l.Notes()
	return lists.Filter(notes, func(n Note) bool { return n.Trial == trial }), err
}

// AddNote stores a note, if the experiment has what it is about.
func (e *Experiment) AddNote(note Note) (stored Note, err error) {
	if note.Text, err = cleanText("note", note.Text); err != nil {
		return note, err
	}
	if note.Trial, err = e.trialID(note.Trial); err != nil {
		return note, err
	}
	if note.Arm != "" {
		if _, err := e.armNamed(note.Arm); err != nil {
			return note, err
		}
	}
	if note.Task != "" && !slices.ContainsFunc(e.Plan.Experiment.Tasks, func(t tasks.Task) bool { return t.Name == note.Task }) {
		return note, badinput.Errorf("%s has no task %q; `nightlab tasks %[1]s` lists them", e.Name(), note.Task)
	}
	note.Experiment, note.Recorded = e.Name(), time.Now().UTC()
	return note, entries[Note](e.Lab, "note").Add(e.Lab.ctx, note)
}

func (e *Experiment) armNamed(name string) (experiments.Arm, error) {
	arm, found := e.Plan.Experiment.Arm(name)
	if !found {
		return arm, badinput.Errorf("%s has no arm %q; %s", e.Name(), name, listNames(e.Plan.Experiment.ArmNames()))
	}
	return arm, nil
}

// trialID checks an id that a user typed, if there is one, and gives its stored form.
func (e *Experiment) trialID(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	if e.Imported() {
		_, err := e.Lab.FindImported(typed)
		return typed, err
	}
	slot, err := e.Lab.FindSlot(typed)
	if err != nil {
		return "", err
	}
	return slot.ID.String(), nil
}

func cleanText(kind, text string) (string, error) {
	if len(text) > MaxText {
		return "", badinput.Errorf("the %s is longer than %d KiB; keep the text in a file, and name that", kind, MaxText>>10)
	}
	if !utf8.ValidString(text) {
		return "", badinput.Errorf("the %s is not UTF-8 text; save it as UTF-8", kind)
	}
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"))
	if text == "" {
		return "", badinput.Errorf("the %s is empty", kind)
	}
	return text, nil
}

// Retirement takes every version of a task off leaderboards, or puts it back.
type Retirement struct {
	Task     string    `json:"task"`
	Reason   string    `json:"reason,omitempty"`
	Undo     bool      `json:"undo,omitempty"`
	Recorded time.Time `json:"recorded"`
}

func (l *Lab) retirements() store.Series[Retirement] {
	return store.Series[Retirement]{Prefix: l.root.Join("retired", "event-")}
}

// Retired gives the retirements in force, by task name.
func (l *Lab) Retired() (map[string]Retirement, error) {
	events, err := l.retirements().All(l.ctx)
	if err != nil {
		return nil, err
	}
	retired := map[string]Retirement{}
	for _, event := range events {
		if retired[event.Task] = event; event.Undo {
			delete(retired, event.Task)
		}
	}
	return retired, nil
}

// Retire records that a task of the lab is retired. Retiring it again with a reason replaces the reason.
func (l *Lab) Retire(task, reason string) error {
	retired, err := l.Retired()
	if err != nil {
		return err
	}
	if earlier, ok := retired[task]; ok && (reason == "" || reason == earlier.Reason) {
		return nil
	}
	if err := l.checkTask(task); err != nil {
		return err
	}
	return l.retirements().Add(l.ctx, Retirement{Task: task, Reason: reason, Recorded: time.Now().UTC()})
}

// Reinstate records that a retired task counts again.
func (l *Lab) Reinstate(task, reason string) error {
	retired, err := l.Retired()
	if err != nil {
		return err
	}
	if _, ok := retired[task]; !ok {
		return badinput.Errorf("the task %q is not retired; `nightlab tasks` marks those that are", task)
	}
	return l.retirements().Add(l.ctx, Retirement{Task: task, Reason: reason, Undo: true, Recorded: time.Now().UTC()})
}

func (l *Lab) checkTask(task string) error {
	names, err := l.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		plan, _, err := l.latestPlan(name)
		if err != nil || slices.ContainsFunc(plan.Experiment.Tasks, func(t tasks.Task) bool { return t.Name == task }) {
			return err
		}
	}
	return badinput.Errorf("the lab has no task %q; `nightlab tasks` lists them", task)
}
