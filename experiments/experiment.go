// Package experiments defines experiments, arms and models, and loads them from experiment files.
// The load*.go files do the loading; the others hold the types that the rest of nightlab uses.
package experiments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The size of the largest experiment, whether it is run or imported.
const (
	MaxTrials = 1_000_000
	MaxArms   = 1_000
)

// Experiment is an experiment file with every default, file and extends
// resolved. It is stored whole, and a run reads nothing else.
type Experiment struct {
	Name        string       `json:"name"`
	Question    string       `json:"question,omitempty"`
	Seed        int64        `json:"seed"`
	Concurrency int          `json:"concurrency"`
	Budget      Budget       `json:"budget,omitzero"`
	Design      Design       `json:"design"`
	Sandbox     Sandbox      `json:"sandbox"`
	Control     string       `json:"control"`
	Arms        []Arm        `json:"arms"`  // the control, then the rest by name
	Tasks       []tasks.Task `json:"tasks"` // by name, each with its effective attempts and budget

	// Changes is set if the file has changes in place of arms. Arms is then the two sides of a mirrored pair, and Control is not among them.
	Changes *Changes `json:"changes,omitempty"`

	Flags []flags.Custom `json:"flags,omitempty"` // the user's own

	StatedCostLimit float64 `json:"-"` // if set, takes the place of the budgets' limit on a trial in one report

	Screening Screening `json:"screening,omitzero"` // zero unless history chose the tasks

	// EarlierTries counts, for each arm, the earlier experiments that compared it with the control.
	// It is fixed when a sequential design is first stored.
	EarlierTries map[string]int `json:"earlier_tries,omitempty"`

	// FormerWorkspaces has, by task, the workspace that earlier releases made of the same commit, where that differs. It is never stored.
	FormerWorkspaces map[string]filetree.ID `json:"-"`

	Snapshots Snapshots `json:"snapshots,omitempty"`
	Branch    *Branch   `json:"branch,omitempty"` // set if its trials are hand-picked forks, which do not count as evidence

	Imported bool `json:"imported,omitempty"` // its trials came from elsewhere, and its arms and tasks are only names
}

// Arm finds an arm or a change by name.
func (e Experiment) Arm(name string) (arm Arm, found bool) {
	all := e.Arms
	if name != Drawn && name != Mirror {
		all = e.Settings()
	}
	i := slices.IndexFunc(all, func(arm Arm) bool { return arm.Name == name })
	if i < 0 {
		return Arm{}, false
	}
	return all[i], true
}

// ArmNames lists the arms in their order.
func (e Experiment) ArmNames() []string {
	return lists.Map(e.Arms, func(arm Arm) string { return arm.Name })
}

// TaskNames lists the tasks in their order.
func (e Experiment) TaskNames() []string {
	return lists.Map(e.Tasks, func(task tasks.Task) string { return task.Name })
}

// Source is the absolute path that the experiment was loaded from, or empty.
func (e Experiment) Source() string {
	if len(e.Sandbox.Hidden) == 0 {
		return ""
	}
	return e.Sandbox.Hidden[0]
}

// Budget limits a whole experiment, over all its runs. Zero means no limit.
type Budget struct {
	Cost float64       `json:"cost,omitempty"`
	Time time.Duration `json:"time_ns,omitempty"`
}

// Describe lists the limits that are set, for messages.
func (b Budget) Describe() string {
	var limits []string
	if b.Cost > 0 {
		limits = append(limits, fmt.Sprintf("$%g", b.Cost))
	}
	if b.Time > 0 {
		limits = append(limits, b.Time.String())
	}
	return cmp.Or(strings.Join(limits, " and "), "no limit")
}

// Sandbox says where commands run.
type Sandbox struct {
	Kind     string       `json:"kind"`                // auto (default), native, docker or none
	Image    string       `json:"image,omitempty"`     // for the tasks that run on docker and name none
	ReadOnly []string     `json:"read_only,omitempty"` // absolute host folders that commands may read
	Hidden   []string     `json:"hidden,omitempty"`    // absolute host paths never shown: the experiment file, then task files
	Limits   NativeLimits `json:"limits,omitzero"`
}

// NativeLimits bound what one native sandbox may hold at once. Zero means the default,
// which the sandbox fills in, since it can depend on the machine.
type NativeLimits struct {
	Disk      int64 `json:"disk,omitempty"`      // bytes
	FileSize  int64 `json:"file_size,omitempty"` // bytes
	Files     int64 `json:"files,omitempty"`
	Memory    int64 `json:"memory,omitempty"` // bytes
	Processes int64 `json:"processes,omitempty"`
}

// Snapshots says when a ticket's workspace is stored while it is worked.
type Snapshots string

// EveryEdit stores the workspace after each turn that may have written a file.
const EveryEdit Snapshots = "every_edit"

// History gives the loader access to the lab's earlier trials and to their statistics.
type History interface {
	// Stored gives the named experiment as it was last stored, or the zero value.
	Stored(name string) (Experiment, error)
	// Tasks sums up other experiments' trials of each of the experiment's tasks, by name.
	Tasks(experiment Experiment) (map[string]TaskHistory, error)
	// MaxBlocks is the cap of a sequential experiment that sets no attempts.
	MaxBlocks(experiment Experiment) int
}

// Screening records how earlier trials chose an experiment's tasks. It is stored
// with the history that was seen then, so later trials cannot change the choice.
type Screening struct {
	Where string                 `json:"where"` // empty unless the condition uses history
	Seen  map[string]TaskHistory `json:"seen"`  // by task, chosen or not

	LeftOut       []string `json:"left_out,omitempty"`      // by the condition or by design.screen
	Uninformative []string `json:"uninformative,omitempty"` // by design.screen
}

// TaskHistory sums up a task's earlier trials.
type TaskHistory struct {
	Trials   int      `json:"trials"`
	Sum      float64  `json:"sum,omitempty"` // of their scores
	PassRate *float64 `json:"pass_rate"`     // nil without trials
	Label    string   `json:"label"`
}
