package experiments

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/agents"
	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Arm is one way of running the agent.
type Arm struct {
	Name           string        `json:"name,omitempty"`
	Agent          Agent         `json:"agent"`
	Program        Program       `json:"program,omitzero"` // zero unless the agent is an outside one
	Model          Model         `json:"model,omitzero"`   // zero for agents that call no model
	Tools          []string      `json:"tools,omitempty"`
	Prompt         Prompt        `json:"prompt,omitzero"`
	Instructions   Instructions  `json:"instructions,omitzero"`
	Notes          string        `json:"notes,omitempty"`  // a workspace file that the agent keeps between tickets
	Verify         []string      `json:"verify,omitempty"` // commands that must succeed in the agent's sandbox before a run
	Docs           *Docs         `json:"docs,omitempty"`
	Toolbox        Toolbox       `json:"toolbox,omitzero"`
	Rules          []rules.Rule  `json:"rules,omitempty"`
	Label          string        `json:"label,omitempty"` // on a cluster, only a worker with it takes the arm's trials
	CommandTimeout time.Duration `json:"command_timeout_ns,omitempty"`
	TrimContext    bool          `json:"trim_context,omitempty"` // when the context is full, drop old history instead of ending the ticket

	FromTicket int  `json:"from_ticket,omitempty"` // the first ticket that these settings apply to; 0 for all
	Earlier    *Arm `json:"earlier,omitempty"`     // the control's settings, for the tickets before it

	Under string `json:"under,omitempty"` // the entry of "across" that it runs under; the digest ignores it
	Side  string `json:"side,omitempty"`  // for a side of a mirrored pair, a digest of its name and all the changes

	// The lab sets these fields, and the digest ignores them.
	Repeats string    `json:"repeats,omitempty"` // for a repeat, the arm whose settings it has
	Control string    `json:"control,omitempty"` // the repeat of the control that it is compared with; empty for the control itself
	Added   time.Time `json:"-"`                 // when it joined the experiment; zero if the first plan had it
}

// Agent names the program that works a ticket.
type Agent string

// The agents that are part of nightlab. Package agents names the outside ones.
const (
	Builtin Agent = "builtin"
	Oracle  Agent = "oracle" // applies each ticket's solution
	Nop     Agent = "nop"    // does nothing
)

// UsesModel is false for the agents that only apply solutions or do nothing.
func (a Agent) UsesModel() bool { return a != Oracle && a != Nop }

// BuiltinTools are the tools of the built-in agent.
var BuiltinTools = []string{"bash", "read", "write", "edit"}

// choosableTools are the tools that an arm can list.
var choosableTools = append(slices.Clone(BuiltinTools), SearchTool)

// Prompt is an arm's change to what the model is told.
type Prompt struct {
	System  string `json:"system,omitempty"`  // replaces the agent's own system prompt
	Prepend string `json:"prepend,omitempty"` // goes before each ticket's prompt
	Append  string `json:"append,omitempty"`  // goes after it
}

// Instructions is what an arm does about files such as AGENTS.md. If it is zero, the workspace keeps its own.
type Instructions struct {
	RemoveExisting bool               `json:"remove_existing,omitempty"`
	Files          instructions.Texts `json:"files,omitempty"` // they take the place of those removed
}

// Digest covers everything that can change what the agent does.
func (a Arm) Digest() string { return digest.Of(a.digested()) }

// Differences names what changed between two arms, among what Digest covers.
func Differences(before, after Arm) []string {
	return digest.Differences(before.comparedWith(after), after.comparedWith(before))
}

// WholeDifferences is Differences without truncating long values. It shows the text of prose files, where that is known.
func WholeDifferences(before, after Arm) []string {
	return digest.WholeDifferences(before.comparedWith(after).withProse(), after.comparedWith(before).withProse())
}

// shownArm is an arm whose prose files are given by their text, not by their hashes.
type shownArm struct {
	Arm
	Prose map[string]string `json:"files,omitempty"`
}

func (a Arm) withProse() shownArm {
	shown := shownArm{Arm: a, Prose: map[string]string{}}
	shown.Toolbox.Files = nil
	for _, file := range a.Toolbox.Files {
		if file.Text == "" {
			shown.Toolbox.Files = append(shown.Toolbox.Files, file)
		} else {
			shown.Prose[file.Path] = file.Text
		}
	}
	return shown
}

// comparedWith is what to compare with another arm. It drops Earlier if only this arm
// has it, since from_ticket already shows that difference.
func (a Arm) comparedWith(other Arm) Arm {
	if other.Earlier == nil {
		a.Earlier = nil
	}
	return a.digested()
}

// digested clears the fields that cannot change what the agent does.
func (a Arm) digested() Arm {
	a.Verify, a.Program.Location = nil, Location{}
	a.Repeats, a.Control, a.Added, a.Under = "", "", time.Time{}, ""
	a.Docs, a.Label = a.Docs.digested(), ""
	if a.Earlier != nil {
		a.Earlier = new(a.Earlier.digested())
	}
	a.Name, a.Model = "", a.Model.digested()
	return a
}

// WithBudget returns the arm with the task's command timeout, unless the arm sets its own.
func (a Arm) WithBudget(budget tasks.Budget) Arm {
	if budget.CommandTime > 0 && a.CommandTimeout == defaultCommandTimeout {
		a.CommandTimeout = budget.CommandTime
	}
	return a
}

// Program is what an arm says about an outside agent, beyond its adapter.
type Program struct {
	Command  []string          `json:"command,omitempty"` // the user's own program and its arguments
	Line     string            `json:"line,omitempty"`    // if the command was one line of bash: the text after the program's name
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Version  []string          `json:"version,omitempty"` // the arguments that make it print its version
	Forget   []string          `json:"forget,omitempty"`  // removed after each ticket
	WebTools bool              `json:"web_tools,omitempty"`

	// Build is in the arm's digest, so that two versions of an agent are never pooled.
	Build    string   `json:"build,omitempty"`
	Location Location `json:"where,omitzero"`
}

// Location is the location of a program on this machine.
type Location struct {
	Path   string `json:"path,omitempty"`
	Folder string `json:"folder,omitempty"`
	OnPath bool   `json:"on_path,omitempty"` // found on PATH, so a task's image is expected to have its own copy
}

// Outside reports whether the agent is a program that runs in the sandbox.
func (a Agent) Outside() bool {
	_, found := agents.Named(string(a))
	return found
}

// Adapter describes the arm's outside agent, with the arm's own program in place.
func (a Arm) Adapter() agents.Adapter {
	adapter, _ := agents.Named(string(a.Agent))
	if command := a.Program.Command; len(command) > 0 {
		adapter.Program, adapter.Args = command[0], command[1:]
	}
	if a.Program.Version != nil {
		adapter.Version = a.Program.Version
	}
	return adapter
}

// Changes names what the arm tells the model and the control does not, in the terms of
// Transcript.Delivered. Removals and stop rules are left out, since the model never sees them.
func (a Arm) Changes(control Arm) []string {
	if a.Model.API == "" {
		return nil
	}
	var names []string
	for _, part := range []struct{ name, own, control string }{
		{transcript.SystemChange, a.Prompt.System, control.Prompt.System},
		{transcript.PrependChange, a.Prompt.Prepend, control.Prompt.Prepend},
		{transcript.AppendChange, a.Prompt.Append, control.Prompt.Append},
		{transcript.NotesChange, a.Notes, control.Notes},
	} {
		if part.own != "" && part.own != part.control {
			names = append(names, part.name)
		}
	}
	if a.Docs != nil && !reflect.DeepEqual(a.Docs.digested(), control.Docs.digested()) {
		names = append(names, transcript.DocsChange)
	}
	names = append(names, a.itemChanges(control)...)
	for _, rule := range a.Rules {
		shared := slices.ContainsFunc(control.Rules, func(other rules.Rule) bool { return reflect.DeepEqual(rule, other) })
		if !shared && !rule.Stop {
			names = append(names, transcript.RuleChange(rule.Name))
		}
	}
	return names
}

// ParseLabel reads the label of a worker or an arm. Letter case does not count.
func ParseLabel(text string) (string, error) {
	return strings.ToLower(text), tasks.CheckName(text)
}

// WorkerLabel is what a worker must have to take the arm's trials; empty for any worker.
func (a Arm) WorkerLabel() string { return cmp.Or(a.Label, a.At(1).Label) }

// Labels lists the arms' distinct worker labels, the empty one included.
func (e Experiment) Labels() []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(e.Arms, Arm.WorkerLabel))))
}

// ForLabel gives the experiment with only the arms that have this worker label.
func (e Experiment) ForLabel(label string) Experiment {
	e.Arms = slices.DeleteFunc(slices.Clone(e.Arms), func(arm Arm) bool { return arm.WorkerLabel() != label })
	return e
}
