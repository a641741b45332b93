package notebook

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/experiments"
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

func entries[T any](l *Lab, kind string) series[T] {
	return series[T]{prefix: l.at("notebook", kind+"-")}
}

// Notes lists the lab's notes, oldest first.
func (l *Lab) Notes() ([]Note, error) { return entries[Note](l, "note").all() }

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
	return note, entries[Note](e.Lab, "note").add(note)
}

func (e *Experiment) armNamed(name string) (experiments.Arm, error) {
	arm, found := e.Plan.Experiment.Arm(name)
	if !found {
		return arm, badinput.Errorf("%s has no arm %q; %s", e.Name(), name, offer(e.Plan.Experiment.ArmNames()))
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
