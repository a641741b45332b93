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

// readPhases lays the tables of owner over outer. As in Harbor, the verifier's time is not inherited.
func readPhases(owner *table, outer phases) phases {
	agent, verifier := owner.table("agent"), owner.table("verifier")
	if verifier.oneOf("environment_mode", "shared", "separate") == "separate" {
		verifier.refuse("environment_mode", "a separate verifier")
	}
	if verifier.has("environment") {
		verifier.refuse("environment", "a separate verifier")
	}
	if len(owner.list("artifacts")) > 0 {
		owner.warn("artifacts", "artifacts are not copied out, which changes no reward")
	}
	own := phases{
		agentTime: cmp.Or(agent.timeout(0), outer.agentTime), agentUser: cmp.Or(user(agent), outer.agentUser),
		network:      tasks.Network{Agent: hosts(agent, outer.network.Agent), Checks: hosts(verifier, outer.network.Checks)},
		verifierTime: verifier.timeout(verifierSeconds), verifierUser: cmp.Or(user(verifier), outer.verifierUser),
		verifierEnv: overlay(outer.verifierEnv, variables(verifier)), collect: slices.Clone(outer.collect),
	}
	for _, command := range verifier.tables("collect") {
		own.collect = append(own.collect, collectStep(command))
	}
	return own
}

func (r *reader) readTickets() {
	open := baseline(r.environment)
	whole := readPhases(r.top, phases{network: tasks.Network{Agent: open, Checks: open}, verifierUser: tasks.ImageUser})
	r.task.Budget.TicketTime, r.task.Container.User, r.task.Network = whole.agentTime, whole.agentUser, whole.network
	strategy := r.top.oneOf("multi_step_reward_strategy", "mean", "final")
	solutionEnv := overlay([]tasks.Variable{{Name: "DEBIAN_FRONTEND", Value: "noninteractive"}}, variables(r.top.table("solution")))
	health := readHealth(r.environment)

	steps := r.top.tables("steps")
	if len(steps) > maxSteps {
		r.top.fail("steps", "has over %d entries; split the task", maxSteps)
	}
	checkStepNames(steps)
	if r.doc.err != nil {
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
		// Later tickets only wait, since an agent may have changed what the check looks at.
		ticket := &r.task.Tickets[i]
		ticket.Prepare = append(health.steps(tasks.ImageUser, i == 0), ticket.Prepare...)
	}
}

func checkStepNames(steps []*table) {
	seen := map[string]bool{}
	for _, step := range steps {
		name := step.required("name")
		folded := cases.Fold().String(norm.NFC.String(name))
		if !stepName.MatchString(name) {
			step.fail("name", "cannot be %.60q; write the name of one folder in steps/", name)
		} else if seen[folded] {
			step.fail("name", "%.60q is taken by an earlier step; rename one", name)
		}
		seen[folded] = true
	}
}

// ticket reads the instruction, tests and solution in dir, with the task's own behind them.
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

func (r *reader) stepTicket(step *table, whole phases, solutionEnv []tasks.Variable) tasks.Ticket {
	dir, own := path.Join("steps", step.text("name")), readPhases(step, whole)
	ticket := r.ticket(dir, own, solutionEnv)
	ticket.Time, ticket.User, ticket.Network = own.agentTime, own.agentUser, own.network
	ticket.Verifier.Gate.AtLeast = thresholds(step)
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
	ticket.Prepare = append(ticket.Prepare, readHealth(step).steps("", true)...)
	return ticket
}

// thresholds reads min_reward: a number for the key "reward", or a table of numbers.
func thresholds(step *table) map[string]float64 {
	const key = "min_reward"
	if !step.has(key) {
		return nil
	}
	if _, byName := step.values[key].(map[string]any); !byName {
		return map[string]float64{"reward": step.number(key, 0, -maxThreshold, maxThreshold)}
	}
	least, t := map[string]float64{}, step.table(key)
	for _, name := range t.keys() {
		least[name] = t.number(name, 0, -maxThreshold, maxThreshold)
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
