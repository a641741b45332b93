package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const proofKey = "proof"

// gradings is how often the same files are graded. Before a run, each one
// delays the first model call.
var gradings = map[depth]int{reuseStored: 2, full: 3}

// proof shows that a task's checks tell its solution from no work.
type proof struct {
	*taskInspection
	findings []Finding
	flaky    map[string]bool // by check
	// before holds the files that each ticket starts from, as far as the solution works.
	before []filetree.ID
}

func (e *taskInspection) prove(ctx context.Context) ([]Finding, error) {
	return e.remembered(proofKey, func() ([]Finding, error) {
		e.OnProof(e.task.Name)
		p := &proof{taskInspection: e, flaky: map[string]bool{}, before: []filetree.ID{e.origin.Prepared}}
		for _, step := range []func(context.Context) error{p.solve, p.idle, p.freeTickets} {
			err := step(ctx)
			if fault, ok := errors.AsType[*grading.NoVerdict](err); ok {
				fix := "mend the check; it must write its report, or fail, for good work and for none"
				if e.task.Verifiers() > 0 {
					fix = "mend the verifier; it must give a reward from 0 to 1 for good work and for none"
				}
				p.add(Finding{Status: Fail, Kind: Solution, Message: "grader error: " + fault.Why, Output: shortened(fault.Output), Fix: fix})
				return p.findings, nil
			}
			if err != nil {
				return p.findings, err
			}
		}
		if len(p.flaky) == 0 {
			p.add(Finding{Status: OK, Kind: Repeat, Message: fmt.Sprintf("%d gradings of the same files agree", gradings[e.depth])})
		}
		return p.findings, nil
	})
}

// add records a finding. In a task without a full solution, failures are tolerated, except those of the solution itself.
func (p *proof) add(finding Finding) {
	finding.Tolerated = finding.failed() && finding.Kind != Solution && p.task.Solved() < len(p.task.Tickets)
	p.findings = append(p.findings, finding)
}

func (p *proof) solve(ctx context.Context) error {
	for number := 1; number <= p.task.Solved(); number++ {
		after, checks, err := p.simulate(ctx, number, p.before[number-1], true, gradings[p.depth])
		if errors.Is(err, agent.ErrDoesNotApply) {
			fix := "make the patch again with git diff, in the workspace as setup and the earlier solutions leave it"
			if p.task.Tickets[number-1].Solve != nil {
				fix = "mend the solution, or give the sandbox what it needs"
			}
			p.add(Finding{
				Status: Fail, Kind: Solution, Path: ticketPath(number).Key("solution"),
				Message: fmt.Sprintf("the solution of ticket %d does not apply", number),
				Output:  strings.TrimPrefix(err.Error(), agent.ErrDoesNotApply.Error()+": "),
				Fix:     fix,
			})
			return nil
		}
		if err != nil || !p.solutionPasses(number, checks) {
			return err
		}
		p.before = append(p.before, after)
	}
	if len(p.before) > len(p.task.Tickets) {
		p.add(Finding{Status: OK, Kind: Solution, Message: "the solution scores 1"})
	}
	return nil
}

// solutionPasses reports each check that keeps the solution from scoring 1. An
// optional one counts only after the last ticket.
func (p *proof) solutionPasses(ticket int, checks []notebook.CheckResult) bool {
	passes := true
	for _, check := range checks {
		if check.Earned() == 1 || ticket < len(p.task.Tickets) && p.forgives(check) {
			continue
		}
		passes = false
		how, fix := "fails", "mend the check or the solution; as it stands, correct work would fail too"
		switch {
		case check.Verdict != nil:
			how = fmt.Sprintf("scores only %g in", check.Earned())
		case check.TimedOut:
			how, fix = "runs out of time in", "give the check a longer timeout, or find what it waits for"
		case check.Ticket < ticket && check.Weight == 0:
			fix = fmt.Sprintf(`mend the solution; or, if this ticket is meant to end that contract, give the check "until: %d"`, ticket-1)
		}
		p.add(Finding{
			Status: Fail, Kind: Solution, Path: p.checkPath(check), Output: shortened(check.Output), Fix: fix,
			Message: fmt.Sprintf("the solution of ticket %d %s the check %s", ticket, how, check.Name),
		})
	}
	return passes
}

// forgives reports whether a score of 1 is still possible after this result of an earlier ticket.
func (p *proof) forgives(check notebook.CheckResult) bool {
	if check.Verdict == nil {
		return check.Weight > 0
	}
	return p.task.Scoring == tasks.Final && p.task.Tickets[check.Ticket-1].Verifier.Gate.Passes(*check.Verdict)
}

func (p *proof) idle(ctx context.Context) error {
	var graded []notebook.Ticket
	at := p.origin.Prepared
	for !grading.Of(p.task, graded).Complete {
		after, checks, err := p.simulate(ctx, len(graded)+1, at, false, gradings[p.depth])
		at = after
		if err != nil {
			return err
		}
		graded = append(graded, notebook.Ticket{Number: len(graded) + 1, Checks: checks})
	}
	score := grading.Of(p.task, graded).Score
	if score == 0 {
		p.add(Finding{Status: OK, Kind: Idle, Message: "doing nothing scores 0"})
		p.warnIfFree(1, graded[0].Checks)
		return nil
	}
	passed := passedChecks(graded)
	p.add(Finding{
		Status: Fail, Kind: Idle, Path: p.checkPath(passed[0]), Output: shortened(passed[0].Output),
		Message: fmt.Sprintf("doing nothing scores %.2g: the untouched workspace passes the %s", score, namedChecks(passed)),
		Fix:     "add a required check that fails until the work is done",
	})
	return nil
}

func passedChecks(graded []notebook.Ticket) (passed []notebook.CheckResult) {
	seen := map[string]bool{}
	for _, ticket := range graded {
		for _, check := range ticket.Checks {
			if check.Earned() > 0 && !seen[check.Name] {
				passed, seen[check.Name] = append(passed, check), true
			}
		}
	}
	return passed
}

// freeTickets grades each later ticket on the files that it starts from, or
// on the latest that are known.
func (p *proof) freeTickets(ctx context.Context) error {
	if p.depth < full {
		return nil
	}
	for number := 2; number <= len(p.task.Tickets); number++ {
		_, checks, err := p.simulate(ctx, number, p.before[min(number, len(p.before))-1], false, 1)
		if err != nil {
			return err
		}
		p.warnIfFree(number, checks)
	}
	return nil
}

// warnIfFree warns if a ticket's own required checks all pass, or its optional ones if it has none that are required.
func (p *proof) warnIfFree(ticket int, checks []notebook.CheckResult) {
	hasRequired := slices.ContainsFunc(p.task.Tickets[ticket-1].Checks, tasks.Check.Required)
	own := slices.DeleteFunc(slices.Clone(checks), func(check notebook.CheckResult) bool {
		return check.Ticket != ticket || hasRequired && check.Weight > 0
	})
	if len(own) == 0 || slices.ContainsFunc(own, func(check notebook.CheckResult) bool { return !check.Passed }) {
		return
	}
	p.add(Finding{
		Status: Warn, Kind: FreeTicket, Path: p.checkPath(own[0]),
		Message: fmt.Sprintf("ticket %d passes its %s without any work on it", ticket, namedChecks(own)),
		Fix:     "give the ticket a required check that fails until it is done",
	})
}

// simulate does a ticket from the given files, and grades the result the given number of times. It
// returns the first grading, and reports the checks on which a later one differs.
func (p *proof) simulate(ctx context.Context, ticket int, from filetree.ID, solve bool, times int) (after filetree.ID, first []notebook.CheckResult, err error) {
	for repeat := range times {
		work := grading.Work{Task: p.task, Ticket: ticket, Origin: p.origin, Snapshot: from}
		var checks []notebook.CheckResult
		if repeat == 0 || p.task.Tickets[ticket-1].IsLive() {
			after, checks, err = grading.Simulate(ctx, p.host, work, solve)
		}
		if setupFailure := grading.SetupFailure(ticket, err); setupFailure != nil && !solve {
			return from, setupFailure, nil
		}
		work.Snapshot = after
		if err == nil && checks == nil {
			checks, err = grading.CheckOnce(ctx, p.host, work)
		}
		if err != nil {
			return "", nil, err
		}
		if repeat == 0 {
			first = checks
		}
		p.compare(first, checks)
	}
	return after, first, nil
}

func (p *proof) compare(first, again []notebook.CheckResult) {
	for n, check := range again {
		if check.Earned() == first[n].Earned() || p.flaky[check.Name] {
			continue
		}
		p.flaky[check.Name] = true
		if check.Passed {
			check = first[n]
		}
		how := "both passed and failed"
		if check.Verdict != nil {
			how = fmt.Sprintf("gave both %g and %g", first[n].Earned(), again[n].Earned())
		}
		p.add(Finding{
			Status: Fail, Kind: Repeat, Path: p.checkPath(check), Output: shortened(check.Output),
			Message: fmt.Sprintf("the check %s %s on the same files", check.Name, how),
			Fix:     `take chance, clocks and ordering out of it; give a timing check "exclusive: true"`,
		})
	}
}

func (p *proof) checkPath(result notebook.CheckResult) configfile.Path {
	checks := p.task.Tickets[result.Ticket-1].Checks
	return ticketPath(result.Ticket).Key("checks").Index(slices.IndexFunc(checks, func(check tasks.Check) bool { return check.Name == result.CheckName() }))
}

func namedChecks(checks []notebook.CheckResult) string {
	return named("check", lists.Map(checks, func(check notebook.CheckResult) string { return check.Name }))
}

// shortened keeps both ends of an output, and more of the last, where test runners sum up.
func shortened(output string) string {
	const head, tail = 10, 30
	lines := strings.Split(strings.TrimRight(output, "\n"), "\n")
	if cut := len(lines) - head - tail; cut > 1 {
		lines = slices.Replace(lines, head, head+cut, fmt.Sprintf("[... %d lines cut ...]", cut))
	}
	return strings.Join(lines, "\n")
}
