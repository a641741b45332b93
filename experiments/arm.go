package experiments

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Arm is one way of running the agent.
type Arm struct {
	Name           string        `json:"name,omitempty"`
	Agent          Agent         `json:"agent"`
	Program        Program       `json:"program,omitzero"` // zero unless the agent is an outside one
	Model          Model         `json:"model,omitzero"`   // zero for agents that call no model
	Tools          []string      `json:"tools,omitempty"`
	Prompt         Prompt        `json:"prompt,omitzero"`
	Notes          string        `json:"notes,omitempty"`  // a workspace file that the agent keeps between tickets
	Verify         []string      `json:"verify,omitempty"` // commands that must succeed in the agent's sandbox before a run
	Docs           *Docs         `json:"docs,omitempty"`
	Toolbox        Toolbox       `json:"toolbox,omitzero"`
	Rules          []rules.Rule  `json:"rules,omitempty"`
	Label          string        `json:"label,omitempty"` // on a cluster, only a worker with it takes the arm's trials
	CommandTimeout time.Duration `json:"command_timeout_ns,omitempty"`
	TrimContext    bool          `json:"trim_context,omitempty"` // a full context loses old history, and does not end the ticket

	FromTicket int  `json:"from_ticket,omitempty"` // the first ticket that these settings apply to; 0 for all
	Earlier    *Arm `json:"earlier,omitempty"`     // the control's settings, for the tickets before it

	// The lab sets the rest, which no digest covers.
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

// choosableTools are those that an arm can list.
var choosableTools = append(slices.Clone(BuiltinTools), SearchTool)

// Prompt is an arm's change to what the model is told.
type Prompt struct {
	System  string `json:"system,omitempty"`  // replaces the agent's own system prompt
	Prepend string `json:"prepend,omitempty"` // goes before each ticket's prompt
	Append  string `json:"append,omitempty"`  // goes after it
}

// Digest covers everything that can change what the agent does.
func (a Arm) Digest() string { return digest.Of(a.digested()) }

// Differences names what changed between two arms, among what Digest covers.
func Differences(before, after Arm) []string {
	return digest.Differences(before.beside(after), after.beside(before))
}

// WholeDifferences is Differences with nothing cut short.
func WholeDifferences(before, after Arm) []string {
	return digest.WholeDifferences(before.beside(after), after.beside(before))
}

// beside leaves out the control's settings where from_ticket already tells the arms apart.
func (a Arm) beside(other Arm) Arm {
	if other.Earlier == nil {
		a.Earlier = nil
	}
	return a.digested()
}

func (a Arm) digested() Arm {
	a.Verify, a.Program.Where = nil, Where{}
	a.Repeats, a.Control, a.Added = "", "", time.Time{}
	a.Docs, a.Label = a.Docs.digested(), ""
	if a.Earlier != nil {
		a.Earlier = new(a.Earlier.digested())
	}
	a.Name, a.Model = "", a.Model.digested()
	return a
}

// Within gives the arm with a task's limit on commands, unless it has one of its own.
func (a Arm) Within(budget tasks.Budget) Arm {
	if budget.CommandTime > 0 && a.CommandTimeout == defaultCommandTimeout {
		a.CommandTimeout = budget.CommandTime
	}
	return a
}
