package tasks

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// MaxSolutionBytes is the size of the largest solution.
const MaxSolutionBytes = 16 << 20

// FileName is the file that makes a folder a native task.
const FileName = "task.yaml"

// DefaultCheckTimeout is how long a check may run, unless it says otherwise.
const DefaultCheckTimeout = 10 * time.Minute

const defaultBase = 0.5 // with optional checks

// taskSpec is a task file as it is written.
type taskSpec struct {
	Suite        string        `yaml:"suite" doc:"The group that the task belongs to"`
	Tags         []string      `yaml:"tags" doc:"Labels for an experiment's where"`
	Workspace    workspaceSpec `yaml:"workspace" doc:"The starting files: a folder, or a commit"`
	Container    containerSpec `yaml:",inline"`
	Ignore       []string      `yaml:"ignore" doc:"gitignore patterns for files that are not edits"`
	Requires     []string      `yaml:"requires" doc:"Programs that the sandbox must have"`
	Dependencies []installSpec `yaml:"dependencies" doc:"Installs that see none of the workspace, and so are shared between tasks"`
	Setup        []string      `yaml:"setup" doc:"Commands run once, with the network"`
	Start        []serviceSpec `yaml:"start" doc:"Services, started in every new sandbox"`
	AllowHosts   NetworkSpec   `yaml:"allow_hosts" doc:"Hosts that the agent, or each phase, may reach"`
	Attempts     int           `yaml:"attempts" min:"1" max:"10000" doc:"Trials of each arm, in place of the experiment's"`
	Budget       BudgetSpec    `yaml:"budget" doc:"Limits, in place of the experiment's"`
	Restore      []string      `yaml:"restore" doc:"Paths and globs put back from the starting workspace before checks"`
	Keep         []string      `yaml:"keep" doc:"Globs of test settings, hooks and packages that are the agent's work"`
	Test         string        `yaml:"test" doc:"A command that runs the project's own suite"`
	Scope        []string      `yaml:"scope" doc:"Globs of the files that the agent is meant to change"`
	Relevant     []string      `yaml:"relevant" doc:"The passages of documentation that the task needs"`
	Base         *float64      `yaml:"base" min:"0" max:"1" doc:"What the required checks earn"`
	Tickets      []ticketSpec  `yaml:"tickets" doc:"The prompts, in order; files carry forward"`
}

// Schema describes task files to editors.
func Schema() *configfile.Schema { return configfile.SchemaOf[taskSpec]("nightlab task", "tickets") }

type workspaceSpec struct {
	Dir string `yaml:",short"`
	Git string `yaml:"git,required" doc:"A repository's path or URL"`
	Rev string `yaml:"rev" doc:"The commit; by default HEAD"`
}

type containerSpec struct {
	Image      string `yaml:"image" doc:"The Docker image to run in"`
	Dockerfile string `yaml:"dockerfile" doc:"A Dockerfile to build the image from"`
	User       string `yaml:"user" doc:"Who runs commands in the container"`
	Workdir    string `yaml:"workdir" doc:"Where the workspace is in the container"`
	Limits     struct {
		CPUs   float64 `yaml:"cpus" min:"0.01" max:"1024" doc:"Cores"`
		Memory string  `yaml:"memory" doc:"Such as 512MB or 2GB"`
		PIDs   int     `yaml:"pids" min:"32" doc:"Processes"` // nightlab's own processes count too
	} `yaml:"limits" doc:"Limits on the container"`
}

type installSpec struct {
	Command string `yaml:",short"`
	Run     string `yaml:"run,required" doc:"A command, run once with the network"`
	Files   string `yaml:"files" doc:"A folder of the files that it needs, such as lock files"`
}

type serviceSpec struct {
	Command string        `yaml:",short"`
	Run     string        `yaml:"run" doc:"A command left running in the background"`
	Ready   string        `yaml:"ready" doc:"A command tried until it exits 0"`
	Timeout time.Duration `yaml:"timeout" above:"0" doc:"How long to wait for ready"`
}

type ticketSpec struct {
	Prompt   string      `yaml:"prompt" doc:"What the agent is asked"`
	File     string      `yaml:"file" doc:"A file that holds the prompt"`
	Solution string      `yaml:"solution" doc:"A patch that solves the ticket"`
	Relevant []string    `yaml:"relevant" doc:"The passages of documentation that the ticket needs"`
	Checks   []checkSpec `yaml:"checks" doc:"The hidden tests that start at this ticket"`
}

type checkSpec struct {
	Name      string        `yaml:"name,required" doc:"Unique within the task"`
	Run       string        `yaml:"run,required" doc:"A bash command; exit 0 passes"`
	Weight    float64       `yaml:"weight" above:"0" max:"1000000" doc:"Makes the check optional"`
	Until     int           `yaml:"until" min:"1" doc:"The last ticket that it holds for"`
	Timeout   time.Duration `yaml:"timeout" above:"0" doc:"A check that runs longer has failed"`
	Exclusive bool          `yaml:"exclusive" doc:"Wait to have the worker to itself"`
	Report    string        `yaml:"report" doc:"A file of test results that run writes"`
	Tests     []testSpec    `yaml:"tests" doc:"Tests of the report"`
	Skip      []string      `yaml:"skip" doc:"Tests of the report that do not count"`
}

type testSpec struct {
	Plain    string  `yaml:",short"`
	Name     string  `yaml:"name,required" doc:"The test's name in the report"`
	Weight   float64 `yaml:"weight" above:"0" max:"1000000" doc:"Makes the test optional"`
	Required bool    `yaml:"required" doc:"The test must pass"`
}

// BudgetSpec is a trial's budget as task and experiment files write it.
type BudgetSpec struct {
	Ticket struct {
		Time  time.Duration `yaml:"time" above:"0" doc:"Agent time"`
		Turns int           `yaml:"turns" min:"1" doc:"Model replies"`
	} `yaml:"ticket" doc:"Limits on one ticket"`
	Trial struct {
		Cost float64 `yaml:"cost" above:"0" doc:"Dollars"`
	} `yaml:"trial" doc:"Limits on one trial"`
}

// Budget gives the limits that were written; the others are zero.
func (s BudgetSpec) Budget() Budget {
	return Budget{TicketTime: s.Ticket.Time, TicketTurns: s.Ticket.Turns, TrialCost: s.Trial.Cost}
}

// NetworkSpec is allow_hosts as task and experiment files write it.
type NetworkSpec struct {
	Plain  []string `yaml:",short"`
	Setup  []string `yaml:"setup" doc:"Hosts that setup may reach"`
	Agent  []string `yaml:"agent" doc:"Hosts that the agent may reach"`
	Checks []string `yaml:"checks" doc:"Hosts that checks may reach"`
}

// Read validates the lists, which are written in doc at the given path.
func (s NetworkSpec) Read(doc *configfile.Doc, at configfile.Path) (Network, error) {
	var network Network
	for _, phase := range []struct {
		written []string
		at      configfile.Path
		into    *hostlist.List
	}{
		{s.Plain, at, &network.Agent}, {s.Setup, at.Key("setup"), &network.Setup},
		{s.Agent, at.Key("agent"), &network.Agent}, {s.Checks, at.Key("checks"), &network.Checks},
	} {
		if phase.written == nil {
			continue
		}
		list := hostlist.List{}
		for i, written := range phase.written {
			clean, err := hostlist.Clean(written)
			if err != nil {
				return network, doc.Errorf(phase.at.Index(i), "%w", err)
			}
			list = append(list, clean)
		}
		slices.Sort(list)
		*phase.into = slices.Compact(list)
	}
	return network, nil
}
