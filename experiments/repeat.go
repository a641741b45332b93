package experiments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A repeat is an arm that nightlab adds to a stored experiment, to run an existing arm's settings again.
// The model behind an id can change, so two arms are comparable only if they ran at the same time.

// Original names the arm of the file whose settings this one has.
func (a Arm) Original() string { return cmp.Or(a.Repeats, a.Name) }

// AddedAfter reports whether the arm joined the experiment only after a trial of the other had ended.
func (a Arm) AddedAfter(other Arm, ended time.Time) bool {
	// Comparing Added first stops a worker's slow clock from separating arms that were added together.
	return a.Added.After(other.Added) && a.Added.After(ended)
}

// HeadStart is how many trials an arm may finish before the arm that it is compared with is added.
// So few do not justify a repeat, since a fixed design's verdict must also hold without their blocks.
func (e Experiment) HeadStart() int {
	if e.Design.IsSequential() { // it may stop long before its last block
		return 1
	}
	return max(1, e.BlockCount()/10)
}

// underMark joins an arm's name to that of the model or agent that it runs under.
const underMark = "@"

// Written names the arm as the file's "arms" has it.
func (a Arm) Written() string {
	if a.Under == "" {
		return a.Original()
	}
	return strings.TrimSuffix(a.Original(), underMark+a.Under)
}

// FileControl names the control that the file gives an arm. With "across", there is one under each model or agent.
func (e Experiment) FileControl(arm Arm) string {
	if arm.Under == "" {
		return e.Control
	}
	return e.Control[:strings.LastIndex(e.Control, underMark)+1] + arm.Under
}

// IsControl reports whether the arm is a control, or a repeat of one.
func (e Experiment) IsControl(arm Arm) bool {
	return arm.Name == e.Control || arm.Original() == e.FileControl(arm)
}

// ControlOf names what an arm is compared with and forked from: the control, or a repeat of it.
func (e Experiment) ControlOf(name string) string {
	arm, _ := e.Arm(name)
	if arm.Control != "" {
		if control, found := e.Arm(arm.Control); found && e.IsControl(control) {
			return control.Name
		}
	}
	return e.FileControl(arm)
}

// Latest names an arm's latest repeat, or else the arm itself.
func (e Experiment) Latest(name string) string {
	for _, arm := range slices.Backward(e.Arms) {
		if arm.Repeats == name {
			return arm.Name
		}
	}
	return name
}

// Compared lists the arms or changes that get a comparison. A repeat stands in for its original.
func (e Experiment) Compared() []Arm {
	return lists.Filter(e.Settings(), func(arm Arm) bool {
		return !e.IsControl(arm) && e.Latest(arm.Original()) == arm.Name
	})
}

// WithoutRepeats gives the experiment as its file has it.
func (e Experiment) WithoutRepeats() Experiment {
	// The one arm of hand-picked forks is its control, and may be another experiment's repeat.
	e.Arms = lists.Filter(e.Arms, func(arm Arm) bool { return arm.Repeats == "" || arm.Name == e.Control })
	for i := range e.Arms {
		e.Arms[i].Control = ""
	}
	return e
}

// WhyRepeats says, for each repeat that a comparison uses, why its trials are run.
func (e Experiment) WhyRepeats() (lines []string) {
	compared := e.Compared()
	byControl := lists.GroupBy(compared, func(arm Arm) string { return e.ControlOf(arm.Name) })
	for _, arm := range e.Arms {
		beside := lists.Map(byControl[arm.Name], func(arm Arm) string { return arm.Name })
		if slices.ContainsFunc(compared, func(other Arm) bool { return other.Name == arm.Name }) {
			beside = []string{e.ControlOf(arm.Name)}
		}
		if arm.Repeats != "" && len(beside) > 0 {
			lines = append(lines, fmt.Sprintf("%s runs %s again (%d of the trials), side by side with %s, because the model may have changed since %[2]s first ran",
				arm.Name, arm.Repeats, e.BlockCount(), strings.Join(beside, ", ")))
		}
	}
	return lines
}
