package tasks

import (
	"cmp"
	"time"
)

// MaxSolutionBytes is the size of the largest solution.
const MaxSolutionBytes = 16 << 20

// FileName is the file that makes a folder a native task.
const FileName = "task.yaml"

const (
	defaultCheckTimeout = 10 * time.Minute
	defaultBase         = 0.5 // with optional checks
)

// taskSpec is a task file as it is written.
type taskSpec struct {
	Suite      string        `yaml:"suite"`
	Tags       []string      `yaml:"tags"`
	Workspace  workspaceSpec `yaml:"workspace"`
	Container  containerSpec `yaml:",inline"`
	Ignore     []string      `yaml:"ignore"`
	Requires   []string      `yaml:"requires"`
	Setup      []string      `yaml:"setup"`
	Start      []serviceSpec `yaml:"start"`
	AllowHosts NetworkSpec   `yaml:"allow_hosts"`
	Attempts   int           `yaml:"attempts" min:"1" max:"10000"`
	Budget     BudgetSpec    `yaml:"budget"`
	Restore    []string      `yaml:"restore"`
	Test       string        `yaml:"test"`
	Scope      []string      `yaml:"scope"`
	Relevant   []string      `yaml:"relevant"`
	Base       *float64      `yaml:"base" min:"0" max:"1"`
	Tickets    []ticketSpec  `yaml:"tickets"`
}

type workspaceSpec struct {
	Dir string `yaml:",short"`
	Git string `yaml:"git,required"`
	Rev string `yaml:"rev"`
}

type ticketSpec struct {
	Prompt   string      `yaml:"prompt"`
	File     string      `yaml:"file"`
	Solution string      `yaml:"solution"`
	Relevant []string    `yaml:"relevant"`
	Checks   []checkSpec `yaml:"checks"`
}

type checkSpec struct {
	Name      string        `yaml:"name,required"`
	Run       string        `yaml:"run,required"`
	Weight    float64       `yaml:"weight" above:"0" max:"1000000"`
	Until     int           `yaml:"until" min:"1"`
	Timeout   time.Duration `yaml:"timeout" above:"0"`
	Exclusive bool          `yaml:"exclusive"`
	Report    string        `yaml:"report"`
	Tests     []testSpec    `yaml:"tests"`
}

// BudgetSpec is a trial's budget as task and experiment files write it.
type BudgetSpec struct {
	Ticket struct {
		Time  time.Duration `yaml:"time" above:"0"`
		Turns int           `yaml:"turns" min:"1"`
	} `yaml:"ticket"`
	Trial struct {
		Cost float64 `yaml:"cost" above:"0"`
	} `yaml:"trial"`
}

// Budget gives the limits that were written; the others are zero.
func (s BudgetSpec) Budget() Budget {
	return Budget{TicketTime: s.Ticket.Time, TicketTurns: s.Ticket.Turns, TrialCost: s.Trial.Cost}
}

// Or takes each limit that b lacks from other.
func (b Budget) Or(other Budget) Budget {
	return Budget{
		TicketTime:  cmp.Or(b.TicketTime, other.TicketTime),
		TicketTurns: cmp.Or(b.TicketTurns, other.TicketTurns),
		TrialCost:   cmp.Or(b.TrialCost, other.TrialCost),
	}
}
