package experiments

import (
	"encoding/json"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	defaultPatience       = 10 * time.Minute
)

// experimentSpec is an experiment file as it is written.
type experimentSpec struct {
	Name        string             `yaml:"name"`
	Question    string             `yaml:"question"`
	Notify      string             `yaml:"notify"`
	Tasks       []string           `yaml:"tasks"`
	PassEnv     []string           `yaml:"pass_env"`
	Where       string             `yaml:"where"`
	Attempts    int                `yaml:"attempts" min:"1" max:"10000"`
	Concurrency int                `yaml:"concurrency" min:"1" max:"1000"`
	Seed        int64              `yaml:"seed"`
	Sandbox     sandboxSpec        `yaml:"sandbox"`
	Budget      budgetSpec         `yaml:"budget"`
	Design      designSpec         `yaml:"design"`
	Snapshots   Snapshots          `yaml:"snapshots" oneof:"timed every_edit"`
	Flags       []flagSpec         `yaml:"flags"`
	Shared      settingsSpec       `yaml:",inline"`
	Arms        map[string]armSpec `yaml:"arms"`
}

func defaultSpec() experimentSpec {
	spec := experimentSpec{
		Concurrency: 4,
		Seed:        1,
		Sandbox:     sandboxSpec{Kind: "auto"},
		Design:      designSpec{Kind: Fixed, Effect: 0.10},
	}
	spec.Budget.PerTrial.Ticket.Time = 30 * time.Minute
	spec.Budget.PerTrial.Ticket.Turns = 200
	return spec
}

type sandboxSpec struct {
	Kind       string            `yaml:"kind" oneof:"auto native docker none"`
	Image      string            `yaml:"image"`
	AllowHosts tasks.NetworkSpec `yaml:"allow_hosts"`
	ReadOnly   []string          `yaml:"read_only"`
}

type budgetSpec struct {
	PerTrial   tasks.BudgetSpec `yaml:",inline"`
	Experiment struct {
		Cost float64       `yaml:"cost" above:"0"`
		Time time.Duration `yaml:"time" above:"0"`
	} `yaml:"experiment"`
}

type designSpec struct {
	Kind   DesignKind `yaml:"kind" oneof:"fixed sequential"`
	Effect float64    `yaml:"effect" above:"0" max:"1"`
	Pass   float64    `yaml:"pass" above:"0" max:"1"`
	Screen bool       `yaml:"screen"`
	Fork   bool       `yaml:"fork"`
}

type armSpec struct {
	Extends    string       `yaml:"extends"`
	FromTicket int          `yaml:"from_ticket" min:"1"`
	Settings   settingsSpec `yaml:",inline"`
}

// settingsSpec holds the keys that the experiment sets for all arms, and that
// an arm may set again. Nil or zero means inherited.
type settingsSpec struct {
	Agent          *agentSpec    `yaml:"agent"`
	Model          *modelSpec    `yaml:"model"`
	Tools          []string      `yaml:"tools"`
	Prompt         promptSpec    `yaml:"prompt"`
	Notes          *string       `yaml:"notes"`
	Docs           *docsSpec     `yaml:"docs"`
	Verify         []string      `yaml:"verify"`
	Toolbox        toolboxSpec   `yaml:",inline"`
	Rules          []ruleSpec    `yaml:"rules"`
	CommandTimeout time.Duration `yaml:"command_timeout" above:"0"`
	Context        string        `yaml:"context" oneof:"end trim"`
	Label          *string       `yaml:"label"`
}

type promptSpec struct {
	System  *textSpec `yaml:"system"`
	Prepend *textSpec `yaml:"prepend"`
	Append  *textSpec `yaml:"append"`
}

type textSpec struct {
	Text string  `yaml:",short"`
	File *string `yaml:"file,required"`
}

type modelSpec struct {
	Name        string          `yaml:"name,short"`
	Effort      *string         `yaml:"effort"`
	Seed        *int64          `yaml:"seed"`
	Extra       json.RawMessage `yaml:"extra"`
	Concurrency int             `yaml:"concurrency" min:"1" max:"1000"`
	API         API             `yaml:"api" oneof:"openai-chat openai-responses anthropic scripted"`
	URL         string          `yaml:"url"`
	ID          string          `yaml:"id"`
	Script      string          `yaml:"script"`
	KeyEnv      *string         `yaml:"key_env"`
	Price       *priceSpec      `yaml:"price"`
	Calls       Calls           `yaml:"calls" oneof:"native text"`
	MaxTokens   int             `yaml:"max_tokens" min:"1"`
	Temperature *float64        `yaml:"temperature" min:"0"`
	Patience    time.Duration   `yaml:"patience" above:"0"`
}

type priceSpec struct {
	Input      float64  `yaml:"input,required" min:"0"`
	Output     float64  `yaml:"output,required" min:"0"`
	CacheRead  *float64 `yaml:"cache_read" min:"0"`
	CacheWrite *float64 `yaml:"cache_write" min:"0"`
}
