// Package agents describes the agent programs that nightlab can run, and finds their installations.
package agents

import (
	"cmp"
	_ "embed" // the adapters
	"maps"
	"slices"
	"sync"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Command is the adapter of a program that the user describes.
const Command = "command"

// Adapter says how one agent program is run on a ticket.
type Adapter struct {
	Program       string            `yaml:"program"`
	Version       []string          `yaml:"version"` // the arguments that make it print its version
	Protocols     []Protocol        `yaml:"protocols,required"`
	PromptOnStdin bool              `yaml:"prompt_on_stdin"`
	Args          []string          `yaml:"args"`
	SystemArgs    []string          `yaml:"system_args"` // follow Args if the arm has a system prompt
	Env           map[string]string `yaml:"env"`
	Files         map[string]string `yaml:"files"`        // written to the state folder
	Skills        string            `yaml:"skills"`       // where in that folder it looks for skills; empty if it has none
	Instructions  string            `yaml:"instructions"` // the project's file that it loads by itself; empty if it loads none

	ContextArgs  []string          `yaml:"context_args"` // follow Args if the model's context size is known
	ContextEnv   map[string]string `yaml:"context_env"`  // added to Env if the context size is known
	DefaultSizes Sizes             `yaml:"usual_sizes"`  // used for unknown sizes, where Files needs a number
}

// Protocol is a model api that a program speaks. A scripted model gets the first.
type Protocol struct {
	API      string `yaml:"api,required"`
	Provider string `yaml:"provider"` // what the program's configuration calls it
}

//go:embed adapters.yaml
var described []byte

// Parsed on first use, so that commands that need no adapter start faster.
var adapters = sync.OnceValue(func() map[string]Adapter {
	var file struct {
		Adapters map[string]Adapter `yaml:"adapters"`
	}
	if _, err := configfile.Decode("adapters.yaml", described, &file); err != nil {
		panic(err)
	}
	return file.Adapters
})

// Named finds an adapter.
func Named(name string) (adapter Adapter, found bool) {
	adapter, found = adapters()[name]
	return adapter, found
}

// Names lists the programs that have an adapter of their own.
func Names() []string {
	return lists.Filter(slices.Sorted(maps.Keys(adapters())), func(name string) bool { return name != Command })
}

// APIs lists the model apis that the program speaks.
func (a Adapter) APIs() []string {
	return lists.Map(a.Protocols, func(p Protocol) string { return p.API })
}

// ProtocolFor gives the protocol that the program uses for a model's api.
func (a Adapter) ProtocolFor(api string) Protocol {
	return a.Protocols[max(0, slices.Index(a.APIs(), api))]
}

// Sizes are a model's limits, in tokens. 0 is unknown.
type Sizes struct {
	Context int `yaml:"context"`
	Output  int `yaml:"output"`
}

// SizesFor returns the sizes to tell the program, given what is known of its model.
func (a Adapter) SizesFor(known Sizes) Sizes {
	told := Sizes{Context: cmp.Or(known.Context, a.DefaultSizes.Context), Output: known.Output}
	if told.Context == 0 {
		return told
	}
	// Programs reserve room for a whole reply. If that took most of the context, they would compact at every turn.
	told.Output = min(cmp.Or(known.Output, min(a.DefaultSizes.Output, told.Context/4)), told.Context/2)
	return told
}
