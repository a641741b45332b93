package lemans

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const (
	miniswen   = "miniswen"
	usualModel = "openrouter/z-ai/glm-5.2"
)

// agents gives nightlab's name for each agent of lemans.
var agents = map[string]string{miniswen: "builtin", "miniswen-installed": "builtin", "oracle": "oracle", "nop": "nop"}

type agent struct {
	written   value
	models    []string
	maxTokens int
	budget    tasks.Budget
	hosts     hostlist.List
}

func (r *reader) agent(v value) agent {
	r.mapping(v, "name", "model", "timeout", "step_limit", "cost_limit", "exec_timeout", "max_output_tokens", "environment")
	read := agent{
		written: v, models: r.texts(v.get("model")), maxTokens: int(r.number(v.get("max_output_tokens"), count, 0)),
		hosts: r.phaseNetwork(v, public),
		budget: tasks.Budget{
			TicketTime: r.duration(v.get("timeout"), 30*time.Minute), TicketTurns: int(r.number(v.get("step_limit"), count, 100)),
			TrialCost: r.number(v.get("cost_limit"), dollars, 0), CommandTime: r.duration(v.get("exec_timeout"), 5*time.Minute),
		},
	}
	if r.text(v.get("name")) == "" || len(read.models) == 0 {
		r.fail(v, `agent needs a name and a model, such as "name: miniswen" and "model: %s"`, usualModel)
	}
	if limit := v.get("cost_limit"); limit.given() && read.budget.TrialCost == 0 {
		r.fail(limit, `a cost_limit of 0 is not supported; raise it, or write "cost_limit: ~" for no limit`)
	}
	return read
}

func (a agent) name() value { return a.written.get("name") }

// bench says how to run the tasks when no experiment file does.
func (a agent) bench(r *reader) *tasks.Bench {
	name, known := agents[a.name().text]
	bench := &tasks.Bench{Agent: name}
	if !known {
		r.fail(a.name(), "the agent %.60q is not supported; use miniswen, miniswen-installed, oracle or nop", a.name().text)
	}
	if name == agents[miniswen] {
		bench.Models, bench.MaxTokens, bench.Tools = a.models, a.maxTokens, []string{"bash"}
		bench.Note = a.name().text + " runs as nightlab's built-in agent with bash as its only tool; its prompts differ, so its scores may too"
	}
	return bench
}

// warnOfOwnAgent names what a task sets, but only an arm can choose.
func (r *reader) warnOfOwnAgent(own, bench agent) {
	for _, setting := range []struct {
		key  string
		same bool
	}{
		{"name", agents[own.name().text] == agents[bench.name().text]},
		{"model", slices.Equal(own.models, bench.models)},
		{"max_output_tokens", own.maxTokens == bench.maxTokens},
	} {
		if !setting.same {
			r.warn(own.written.get(setting.key), "a task's own agent.%s has no effect: an arm runs all its tasks alike", setting.key)
		}
	}
}
