package experiments

import (
	"encoding/json"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	defaultPatience       = 10 * time.Minute
)

// experimentSpec is an experiment file as it is written.
type experimentSpec struct {
	Name        string             `yaml:"name" doc:"The experiment's name in the lab; by default the file's"`
	Question    string             `yaml:"question" doc:"What you want to learn"`
	Notify      string             `yaml:"notify" doc:"A command that is told the verdict when a run ends"`
	Tasks       []string           `yaml:"tasks" doc:"Task folders, or globs of them"`
	PassEnv     []string           `yaml:"pass_env" doc:"Host variables that tasks may have"`
	Where       string             `yaml:"where" doc:"A condition that a task must meet"`
	Attempts    int                `yaml:"attempts" min:"1" max:"10000" doc:"Trials of each arm on each task"`
	Concurrency int                `yaml:"concurrency" min:"1" max:"1000" doc:"Trials running at once"`
	Seed        int64              `yaml:"seed" doc:"Decides the launch order"`
	Sandbox     sandboxSpec        `yaml:"sandbox" doc:"Where commands run, and what they can reach"`
	Budget      budgetSpec         `yaml:"budget" doc:"Limits on time, turns and dollars"`
	Design      designSpec         `yaml:"design" doc:"How trials are planned and judged"`
	Snapshots   Snapshots          `yaml:"snapshots" oneof:"timed every_edit" doc:"every_edit lets any turn be forked"`
	Flags       []flagSpec         `yaml:"flags" doc:"Conditions of your own that mark a trial"`
	Shared      settingsSpec       `yaml:",inline"`
	Arms        map[string]armSpec `yaml:"arms" doc:"The ways of running the agent to compare, by name"`

	Across  map[string]acrossSpec   `yaml:"across" doc:"Models or agents to repeat the arms under, by name"`
	Changes map[string]settingsSpec `yaml:"changes" doc:"In place of arms: on/off differences that are tested together, by name"`
	Confirm []string                `yaml:"confirm" doc:"Compare these changes, all on, with none"`
	Ablate  string                  `yaml:"ablate" doc:"In place of arms: an instruction file whose sections are the changes"`
}

// Schema describes experiment files to editors.
func Schema() *configfile.Schema {
	schema := configfile.SchemaOf[experimentSpec]("nightlab experiment", "tasks")
	schema.AnyOf = []*configfile.Schema{{Required: []string{"arms"}}, {Required: []string{"changes"}}, {Required: []string{"ablate"}}}
	return schema
}

const defaultTicketTime = 30 * time.Minute

func defaultSpec() experimentSpec {
	spec := experimentSpec{
		Concurrency: 4,
		Seed:        1,
		Sandbox:     sandboxSpec{Kind: "auto"},
		Design:      designSpec{Kind: Fixed, Effect: 0.10},
	}
	spec.Budget.PerTrial.Ticket.Time = defaultTicketTime
	spec.Budget.PerTrial.Ticket.Turns = 200
	return spec
}

type sandboxSpec struct {
	Kind       string            `yaml:"kind" oneof:"auto native docker none" doc:"The backend; none gives no isolation"`
	Image      string            `yaml:"image" doc:"The Docker image for tasks that have none"`
	AllowHosts tasks.NetworkSpec `yaml:"allow_hosts" doc:"Hosts that the agent, or each phase, may reach"`
	ReadOnly   []string          `yaml:"read_only" doc:"Host folders that commands may read"`
	Limits     limitsSpec        `yaml:"limits" doc:"The most that one native sandbox may hold at once"`
}

type limitsSpec struct {
	Disk      string `yaml:"disk" doc:"The size of all its files; by default 16GB"`
	FileSize  string `yaml:"file_size" doc:"The size of one file; by default 3GB"`
	Files     int64  `yaml:"files" min:"100" max:"1000000000" doc:"Files and folders; by default 1000000"`
	Memory    string `yaml:"memory" doc:"By default 8GB, or half of the machine's if that is less"`
	Processes int64  `yaml:"processes" min:"16" max:"1000000" doc:"Processes and threads; by default 4096"`
}

type budgetSpec struct {
	PerTrial   tasks.BudgetSpec `yaml:",inline"`
	Experiment struct {
		Cost float64       `yaml:"cost" above:"0" doc:"Dollars"`
		Time time.Duration `yaml:"time" above:"0" doc:"Running time"`
	} `yaml:"experiment" doc:"Limits over all runs of the experiment"`
}

type designSpec struct {
	Kind   DesignKind `yaml:"kind" oneof:"fixed sequential" doc:"sequential stops once the evidence allows"`
	Effect float64    `yaml:"effect" above:"0" max:"1" doc:"The smallest difference in score worth acting on"`
	Pass   float64    `yaml:"pass" above:"0" max:"1" doc:"The lowest score that counts as a pass"`
	Screen bool       `yaml:"screen" doc:"Leave out tasks that history puts at the floor or ceiling"`
	Fork   bool       `yaml:"fork" doc:"Arms share the control's work until they would differ"`
	Harm   Harm       `yaml:"harm" oneof:"test ignore" doc:"ignore lets a sequential design drop an arm without finding out whether it is worse"`
	Goal   Goal       `yaml:"goal" oneof:"better cheaper best" doc:"cheaper asks for no worse and cheaper; best picks one of many arms"`
	Cost   CostUnit   `yaml:"cost" oneof:"dollars time" doc:"What a verdict on cost is about; by default time, if every model is local or free"`
}

type acrossSpec struct {
	Model    string       `yaml:",short"`
	Settings settingsSpec `yaml:",inline"`
}

type armSpec struct {
	Extends    string       `yaml:"extends" doc:"Another arm to start from"`
	FromTicket int          `yaml:"from_ticket" min:"1" doc:"Earlier tickets are worked as the control works them"`
	Settings   settingsSpec `yaml:",inline"`
}

// settingsSpec holds the keys that the experiment sets for all arms, and that
// an arm may set again. Nil or zero means inherited.
type settingsSpec struct {
	Agent          *agentSpec        `yaml:"agent" doc:"builtin, oracle, nop, or an outside agent such as codex"`
	Model          *modelSpec        `yaml:"model" doc:"PROVIDER/NAME, or a server's settings"`
	Tools          []string          `yaml:"tools" doc:"Some of bash, read, write, edit and search_code"`
	Prompt         promptSpec        `yaml:"prompt" doc:"Changes to what the model is told"`
	Instructions   *instructionsSpec `yaml:"instructions" doc:"Replaces the workspace's AGENTS.md and the like: none, a file, or {git: REV}"`
	Notes          *string           `yaml:"notes" doc:"A workspace file that the agent keeps between tickets"`
	Docs           *docsSpec         `yaml:"docs" doc:"Documentation for the agent, and how it is delivered"`
	Verify         []string          `yaml:"verify" doc:"Commands that must succeed in the sandbox before a run"`
	Toolbox        toolboxSpec       `yaml:",inline"`
	Rules          []ruleSpec        `yaml:"rules" doc:"Conditions on the conversation, and what to do then"`
	CommandTimeout time.Duration     `yaml:"command_timeout" above:"0" doc:"How long one command may run"`
	Context        string            `yaml:"context" oneof:"end trim" doc:"Whether a full context ends the ticket or is trimmed"`
	Label          *string           `yaml:"label" doc:"On a cluster, the label of the workers to use"`
}

type promptSpec struct {
	System  *textSpec `yaml:"system" doc:"Replaces the system prompt"`
	Prepend *textSpec `yaml:"prepend" doc:"Goes before each ticket's prompt"`
	Append  *textSpec `yaml:"append" doc:"Goes after each ticket's prompt"`
}

type textSpec struct {
	Text string  `yaml:",short"`
	File *string `yaml:"file,required" doc:"A file that holds the text"`
}

type modelSpec struct {
	Name          string            `yaml:"name,short" doc:"A short name, such as ollama/qwen3-coder"`
	Effort        *string           `yaml:"effort" doc:"How hard the model reasons"`
	Seed          *int64            `yaml:"seed" doc:"The sampling seed"`
	Extra         json.RawMessage   `yaml:"extra" doc:"More fields for each request"`
	Concurrency   int               `yaml:"concurrency" min:"1" max:"1000" doc:"Requests at once to the server"`
	API           API               `yaml:"api" doc:"The server's protocol"`
	URL           string            `yaml:"url" doc:"The server's base address"`
	ID            string            `yaml:"id" doc:"The model's name on the server"`
	Script        string            `yaml:"script" doc:"The file that a scripted model follows"`
	KeyEnv        *string           `yaml:"key_env" doc:"The name of the variable that holds the key"`
	Price         *priceSpec        `yaml:"price" doc:"Dollars per million tokens, in place of the price table's"`
	Headers       map[string]string `yaml:"headers" doc:"More headers for each request; $NAME is read from the environment"`
	ContextTokens int               `yaml:"context_tokens" min:"256" max:"1000000000" doc:"The size of the model's context, in place of the price table's"`
	Calls         Calls             `yaml:"calls" oneof:"native text" doc:"text is for models without tool calling"`
	MaxTokens     int               `yaml:"max_tokens" min:"1" doc:"The most tokens in a reply"`
	Temperature   *float64          `yaml:"temperature" min:"0" doc:"The sampling temperature"`
	Patience      time.Duration     `yaml:"patience" above:"0" doc:"How long one request waits out an outage"`
}

type priceSpec struct {
	Rates ratesSpec       `yaml:",inline"`
	Tiers []tierPriceSpec `yaml:"tiers" doc:"The prices of requests with long prompts"`
}

type tierPriceSpec struct {
	Above int       `yaml:"above,required" min:"1" doc:"A prompt of more tokens puts the whole request at these prices"`
	Rates ratesSpec `yaml:",inline"`
}

type ratesSpec struct {
	Input          float64  `yaml:"input,required" min:"0" doc:"For the prompt"`
	Output         float64  `yaml:"output,required" min:"0" doc:"For the reply"`
	CacheRead      *float64 `yaml:"cache_read" min:"0" doc:"For what is read from the prompt cache"`
	CacheWrite     *float64 `yaml:"cache_write" min:"0" doc:"For what is put in the prompt cache"`
	CacheWriteHour *float64 `yaml:"cache_write_1h" min:"0" doc:"For what is put there for one hour"`
}
