package harbor

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

const (
	maxSteps        = 1000
	verifierSeconds = 600
	maxThreshold    = 1e15
)

var stepName = regexp.MustCompile(`^[^<>:"/\\|?*\x00-\x1f\x7f]*[^<>:"/\\|?*\x00-\x20\x7f.]$`)

// phases is what the task's or a step's own tables say of the agent and the verifier.
type phases struct {
	agentTime    time.Duration
	agentUser    string
	network      tasks.Network
	verifierTime time.Duration
	verifierUser string
	verifierEnv  []tasks.Variable
	collect      []tasks.Step
}

// readPhases reads owner's agent and verifier tables, with outer as the defaults.
// As in Harbor, the verifier's timeout is not inherited.
func (r *reader) readPhases(owner value, outer phases) phases {
	agent := r.table(owner.Get("agent"), "allowed_hosts", "network_mode", "timeout_sec", "user")
	verifier := r.table(owner.Get("verifier"), "allowed_hosts", "collect", "env", "environment", "environment_mode", "network_mode", "timeout_sec", "user")
	if r.OneOf(verifier.Get("environment_mode"), "shared", "separate") == "separate" {
		r.unsupported(verifier.Get("environment_mode"), "a separate verifier")
	}
	if verifier.Get("environment").IsSet() {
		r.unsupported(verifier.Get("environment"), "a separate verifier")
	}
	if len(r.List(owner.Get("artifacts"))) > 0 {
		r.Warnf(owner.Get("artifacts"), "artifacts are not copied out, which changes no reward")
	}
	own := phases{
		agentTime: cmp.Or(r.timeout(agent, 0), outer.agentTime), agentUser: cmp.Or(r.user(agent), outer.agentUser),
		network:      tasks.Network{Agent: r.hosts(agent, outer.network.Agent), Checks: r.hosts(verifier, outer.network.Checks)},
		verifierTime: r.timeout(verifier, verifierSeconds), verifierUser: cmp.Or(r.user(verifier), outer.verifierUser),
		verifierEnv: overlay(outer.verifierEnv, r.variables(verifier)), collect: slices.Clone(outer.collect),
	}
	for _, command := range r.tables(verifier.Get("collect"), "command", "service", "timeout_sec", "user") {
		own.collect = append(own.collect, r.collectStep(command))
	}
	return own
}

func (r *reader) readTickets() {
	hosts := r.defaultHosts(r.environment)
	whole := r.readPhases(r.top, phases{network: tasks.Network{Agent: hosts, Checks: hosts}, verifierUser: tasks.ImageUser})
	r.task.Budget.TicketTime, r.task.Container.User, r.task.Network = whole.agentTime, whole.agentUser, whole.network
	strategy := r.OneOf(r.top.Get("multi_step_reward_strategy"), "mean", "final")
	solutionEnv := overlay([]tasks.Variable{{Name: "DEBIAN_FRONTEND", Value: "noninteractive"}}, r.variables(r.table(r.top.Get("solution"), "env")))
	health := r.readHealth(r.environment)

	steps := r.tables(r.top.Get("steps"), "agent", "artifacts", "healthcheck", "min_reward", "name", "verifier")
	if len(steps) > maxSteps {
		r.Invalidf(r.top.Get("steps"), "has over %d entries; split the task", maxSteps)
	}
	r.checkStepNames(steps)
	if r.Err() != nil {
		return
	}
	if len(steps) == 0 {
		r.task.Tickets = []tasks.Ticket{r.ticket(".", whole, solutionEnv)}
	} else if strategy != "final" {
		r.task.Scoring = tasks.Mean
	}
	for _, step := range steps {
		r.task.Tickets = append(r.task.Tickets, r.stepTicket(step, whole, solutionEnv))
	}
	for i := range r.task.Tickets {
		// Only the first ticket must pass the health check, since an agent may change what it looks at.
		ticket := &r.task.Tickets[i]
		ticket.Prepare = append(health.steps(tasks.ImageUser, i == 0), ticket.Prepare...)
	}
}

func (r *reader) checkStepNames(steps []value) {
	seen := map[string]bool{}
	for _, step := range steps {
		name := r.Required(step.Get("name"))
		folded := cases.Fold().String(norm.NFC.String(name))
		if !stepName.MatchString(name) {
			r.Invalidf(step.Get("name"), "cannot be %.60q; write the name of one folder in steps/", name)
		} else if seen[folded] {
			r.Invalidf(step.Get("name"), "%.60q is taken by an earlier step; rename one", name)
		}
		seen[folded] = true
	}
}

// ticket reads the instruction, tests and solution in dir. The task's top-level tests and solution are the fallback.
func (r *reader) ticket(dir string, own phases, solutionEnv []tasks.Variable) tasks.Ticket {
	ticket := tasks.Ticket{
		Prompt:   r.folder.instruction(path.Join(dir, "instruction.md")),
		Verifier: verifierOf(own, r.folder.withScript("/tests", "test.sh", slices.Compact([]string{"tests", path.Join(dir, "tests")})...)),
	}
	solution := path.Join(dir, "solution")
	if !r.folder.has(solution) {
		solution = "solution"
	}
	if r.folder.has(path.Join(solution, "solve.sh")) {
		ticket.Solve = solveStep(r.folder.withScript("/solution", "solve.sh", solution), slices.Clone(solutionEnv), own.agentTime)
	}
	return ticket
}

func (r *reader) stepTicket(step value, whole phases, solutionEnv []tasks.Variable) tasks.Ticket {
	dir, own := path.Join("steps", r.Text(step.Get("name"))), r.readPhases(step, whole)
	ticket := r.ticket(dir, own, solutionEnv)
	ticket.Time, ticket.User, ticket.Network = own.agentTime, own.agentUser, own.network
	ticket.Verifier.Gate.AtLeast = r.thresholds(step)
	// The next step's agent must not find this step's tests.
	ticket.Verifier.Folders = append(ticket.Verifier.Folders, "/tests")
	if workdir := path.Join(dir, "workdir"); r.folder.has(workdir) {
		setup := tasks.Step{Name: workdir, Files: r.folder.place(workdir, ".")}
		if script := path.Join(workdir, "setup.sh"); r.folder.has(script) {
			r.folder.checkScript(script)
			setup.Name, setup.Run = script, `bash "$PWD/setup.sh"`
		}
		ticket.Prepare = []tasks.Step{setup}
	}
	ticket.Prepare = append(ticket.Prepare, r.readHealth(step).steps("", true)...)
	return ticket
}

// thresholds reads min_reward: a number for the key "reward", or a table of numbers.
func (r *reader) thresholds(step value) map[string]float64 {
	written := step.Get("min_reward")
	if !written.IsSet() {
		return nil
	}
	if written.Kind() != configfile.Mapping {
		return map[string]float64{"reward": r.Number(written, 0, -maxThreshold, maxThreshold)}
	}
	least := map[string]float64{}
	for _, name := range written.Keys() {
		least[name] = r.Number(written.Get(name), 0, -maxThreshold, maxThreshold)
	}
	return least
}

var canary = regexp.MustCompile(`(?i)^(<!--.*canary.*-->|#.*canary.*)$`)

// withoutCanary drops the canary lines at the top of an instruction, and then the blank ones.
func withoutCanary(text string) string {
	lines := strings.Split(text, "\n")
	for len(lines) > 0 && canary.MatchString(strings.TrimSpace(lines[0])) {
		lines = lines[1:]
	}
	for len(lines) > 0 && strings.TrimSpace(lines[0]) == "" {
		lines = lines[1:]
	}
	return strings.Join(lines, "\n")
}
