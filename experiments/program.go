package experiments

import (
	"github.com/nightlab-dev/nightlab/experiments/agents"
)

// Program is what an arm says about an outside agent, beyond its adapter.
type Program struct {
	Command  []string          `json:"command,omitempty"` // the user's own program and its arguments
	Line     string            `json:"line,omitempty"`    // or what follows that program on a line of bash
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Version  []string          `json:"version,omitempty"` // the arguments that make it print its version
	Forget   []string          `json:"forget,omitempty"`  // removed after each ticket
	WebTools bool              `json:"web_tools,omitempty"`

	// Build is in the arm's digest, so that two versions of an agent are never pooled.
	Build string `json:"build,omitempty"`
	Where Where  `json:"where,omitzero"`
}

// Where is the place of a program on this machine.
type Where struct {
	Path   string `json:"path,omitempty"`
	Folder string `json:"folder,omitempty"`
	OnPath bool   `json:"on_path,omitempty"` // found by name, so a task's image brings its own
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
