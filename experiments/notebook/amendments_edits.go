package notebook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// edits words what a plan changed. It names digests and not contents, which may hold a machine's paths.
type edits struct {
	lines []string
	aimed bool // one of them bears on which trials are compared, or how
}

func editsBetween(before experiments.Experiment, plan Plan, seen Seen) edits {
	var e edits
	after := plan.Experiment
	e.setting("question", fmt.Sprintf("%q", before.Question), fmt.Sprintf("%q", after.Question), false)
	e.setting("control", before.Control, after.Control, true)
	e.setting("design.kind", string(before.Design.Kind), string(after.Design.Kind), true)
	e.setting("design.effect", fmt.Sprint(before.Design.Effect), fmt.Sprint(after.Design.Effect), true)
	e.setting("design.pass", fmt.Sprint(before.Design.PassScore()), fmt.Sprint(after.Design.PassScore()), true)
	e.setting("design.fork", fmt.Sprint(before.Design.Fork), fmt.Sprint(after.Design.Fork), true)
	// The budget and the order decide which trials count, but only while some are still to run.
	open := seen.State != Finished && seen.Scored < before.BlockCount()*len(before.Arms)
	e.setting("budget.experiment", before.Budget.Words(), after.Budget.Words(), open)
	e.setting("seed", fmt.Sprint(before.Seed), fmt.Sprint(after.Seed), open)
	e.setting("concurrency", fmt.Sprint(before.Concurrency), fmt.Sprint(after.Concurrency), false)
	e.members("arm", armDigests(before), armDigests(after), true)
	e.members("task", taskDigests(before), taskDigests(after), plan.Regrade == nil)
	e.attempts(before, after)
	e.setting("flags", digest.Of(before.Flags), digest.Of(after.Flags), false)
	if plan.Regrade != nil {
		e.lines = slices.Insert(e.lines, 0, "regraded")
	}
	if len(e.lines) == 0 {
		e.lines = []string{"settings outside the design, such as a price or a folder"}
	}
	return e
}

func (e *edits) add(line string, aims bool) {
	e.lines, e.aimed = append(e.lines, line), e.aimed || aims
}

func (e *edits) setting(name, was, is string, aims bool) {
	if was != is {
		e.add(fmt.Sprintf("%s from %s to %s", name, was, is), aims)
	}
}

func (e *edits) members(kind string, before, after map[string]string, aims bool) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		switch was, is := before[name], after[name]; {
		case was == "":
			e.add(fmt.Sprintf("%s %s added (%s)", kind, name, is), aims)
		case is == "":
			e.add(fmt.Sprintf("%s %s removed", kind, name), aims)
		default:
			e.setting(kind+" "+name, was, is, aims)
		}
	}
}

// attempts gives one line to all the tasks that changed alike.
func (e *edits) attempts(before, after experiments.Experiment) {
	was, moved := map[string]int{}, map[string][]string{}
	for _, task := range before.Tasks {
		was[task.Name] = task.Attempts
	}
	for _, task := range after.Tasks {
		if old, had := was[task.Name]; had && old != task.Attempts {
			line := fmt.Sprintf("attempts from %d to %d", old, task.Attempts)
			moved[line] = append(moved[line], task.Name)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(moved)) {
		if names := moved[line]; len(names) < len(after.Tasks) {
			line += " at " + strings.Join(names, ", ")
		}
		e.add(line, true)
	}
}

func armDigests(e experiments.Experiment) map[string]string {
	digests := map[string]string{}
	for _, arm := range e.Arms {
		digests[arm.Name] = arm.Digest()
	}
	return digests
}

func taskDigests(e experiments.Experiment) map[string]string {
	digests := map[string]string{}
	for _, task := range e.Tasks {
		digests[task.Name] = task.Digest()
	}
	return digests
}
