package mining

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// proof finds out which of a drafted task's tests count, and edits the draft to say so.
type proof struct {
	*Miner
	host       *environment.Host
	draft      *draft.Task
	experiment experiments.Experiment
	task       tasks.Task // the draft as it was last loaded
	origin     workspace.Origin
	snapshots  []filetree.ID // the starting files, and then those after each solution

	reported map[string][]testreport.Test // what each check reported on its ticket's solution
	toPass   int                          // the tests that fail before their ticket, and pass after it
	notes    []string
	whyThin  string
}

// prove drafts and proves a task in the work folder. The error is a *dropped if the commits make no task.
// Unless the task is wanted for itself, and not only as a part of a chain, no model writes its tickets.
func (m *Miner) prove(ctx context.Context, commits []*draft.Commit, wanted bool) (outcome Outcome, err error) {
	tried := ""
	for _, dependencies := range []draft.Dependencies{draft.Alike, draft.Own} {
		drafted, draftErr := draft.New(ctx, dependencies, commits...)
		if unfit, ok := errors.AsType[*draft.UnfitError](draftErr); ok {
			return Outcome{}, drop("it %s", unfit.Why)
		} else if draftErr != nil {
			return Outcome{}, draftErr
		}
		if digest.Of(drafted.Dependencies) == tried {
			break
		}
		tried = digest.Of(drafted.Dependencies)
		outcome, err = (&proof{Miner: m, draft: drafted, reported: map[string][]testreport.Test{}}).run(ctx, wanted)
		if why, isDrop := errors.AsType[*dropped](err); !isDrop || why.cause == ownFault {
			break
		}
	}
	return outcome, err
}

func (p *proof) run(ctx context.Context, wanted bool) (_ Outcome, err error) {
	for _, step := range []func(context.Context) error{p.adapt, p.load, p.prepare, p.solve} {
		if err := step(ctx); err != nil {
			return Outcome{}, err
		}
	}
	descriptions := make([]draft.Description, len(p.draft.Tickets))
	for n := range descriptions {
		if descriptions[n], err = p.proveTicket(ctx, n); err != nil {
			return Outcome{}, p.ofTicket(n, err)
		}
	}
	for n := range descriptions {
		if err := p.writeTicket(ctx, n, descriptions[n], wanted); err != nil {
			return Outcome{}, err
		}
	}
	if err := p.finish(ctx); err != nil {
		return Outcome{}, err
	}
	if p.whyThin != "" {
		return Outcome{Status: ToEdit, Name: p.draft.Name, Detail: p.whyThin}, nil
	}
	return Outcome{Status: Kept, Name: p.draft.Name, Detail: p.counts()}, nil
}

func (p *proof) ofTicket(index int, err error) error {
	if why, ok := errors.AsType[*dropped](err); ok && len(p.draft.Tickets) > 1 {
		return drop("at ticket %d, %s", index+1, why.why)
	}
	return err
}

// adapt applies the user's options to the draft, and drops it if its tests cannot be told apart.
func (p *proof) adapt(context.Context) error {
	d := p.draft
	d.Suite = "" // the checks run it, test by test
	d.Setup, d.Image = append(d.Setup, p.Setup...), p.Image
	if _, err := sandbox.Native(); err != nil && d.Image == "" {
		d.Image = d.UsualImage
	}
	for _, ticket := range d.Tickets {
		if at := slices.IndexFunc(ticket.Checks, func(check draft.Check) bool { return check.WhyNoReport != "" }); at >= 0 {
			return drop("no result can be had for each test: %s", ticket.Checks[at].WhyNoReport)
		}
		isOthers := func(check draft.Check) bool { return check.Others }
		slow := p.slowSuite.Load() && slices.ContainsFunc(ticket.Checks, isOthers)
		if slow {
			p.notes = append(p.notes, "without the other tests, which took longer than --test-time on another commit")
		}
		if slow || p.OnlyChangedTests {
			ticket.Checks = slices.DeleteFunc(ticket.Checks, isOthers)
		}
	}
	return nil
}

// load writes the draft, and reads it back as a run would.
func (p *proof) load(ctx context.Context) (err error) {
	dir := filepath.Join(p.Dir, workFolder, p.draft.Name)
	if err := p.draft.Write(dir); err != nil {
		return err
	}
	p.experiment, err = experiments.LoadTask(ctx, draft.ExperimentFile(p.Dir), dir, p.Lab.Files, p.Lab.Dir)
	if mistake, ok := errors.AsType[*configfile.Error](err); ok && filepath.Base(mistake.File) == tasks.FileName { // as with a missing submodule
		return &dropped{why: "it cannot be loaded: " + shorten(mistake.Message), cause: unready}
	}
	if err != nil {
		return err
	}
	p.task = p.experiment.Tasks[0]
	p.host, err = p.hostFor(p.experiment)
	return err
}

func (p *proof) prepare(ctx context.Context) error {
	missing, err := p.host.Missing(ctx, p.task)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return &dropped{why: "the sandbox has no " + missing[0], output: "Install it, or see what hides it with `nightlab doctor " + missing[0] + "`.", cause: unready}
	}
	key := digest.Of(p.task.Dependencies)
	if why, failed := p.installs.Load(key); failed {
		return why.(*dropped)
	}
	p.origin, err = p.host.Prepare(ctx, p.task)
	if failure, ok := errors.AsType[*environment.CommandError](err); ok && ctx.Err() == nil {
		why := &dropped{why: "its install fails: " + gist(failure.Result.Output), output: failure.Error(), cause: unready}
		if failure.Key != "setup" {
			p.installs.Store(key, why)
		}
		return why
	}
	if err != nil {
		return err
	}
	holder, err := preflight.InstalledSolution(ctx, p.Lab.Files, p.task, p.origin)
	if holder != "" {
		return drop("an installed package holds its solution, in %s", holder)
	}
	return err
}

func (p *proof) work(index int, snapshot filetree.ID) grading.Work {
	return grading.Work{Task: p.task, Ticket: index + 1, Origin: p.origin, Snapshot: snapshot}
}

// solve applies the solutions in turn.
func (p *proof) solve(ctx context.Context) error {
	p.snapshots = []filetree.ID{p.origin.Prepared}
	for n := range p.task.Tickets {
		after, _, err := grading.Simulate(ctx, p.host, p.work(n, p.snapshots[n]), true)
		if errors.Is(err, agent.ErrDoesNotApply) {
			return p.ofTicket(n, drop("its patch does not apply to the files that it starts from"))
		}
		if err != nil {
			return err
		}
		p.snapshots = append(p.snapshots, after)
	}
	return nil
}

// finish writes the task as it is now, and has the lab remember its proof, so that a run need not repeat it.
func (p *proof) finish(ctx context.Context) error {
	if err := p.load(ctx); err != nil {
		return err
	}
	for n := range p.task.Tickets {
		if err := grading.RememberTests(p.host, p.work(n, ""), p.reported); err != nil {
			return err
		}
	}
	return preflight.RememberProof(p.host, p.experiment.Sandbox, p.task, p.origin)
}

func (p *proof) counts() string {
	counted := 0
	for _, ticket := range p.draft.Tickets {
		for _, check := range ticket.Checks {
			for _, test := range p.reported[check.Name] {
				if test.Status == testreport.Passed && !slices.Contains(check.Skip, test.Name) {
					counted++
				}
			}
		}
	}
	return strings.Join(append([]string{fmt.Sprintf("%d to make pass, %d to keep passing", p.toPass, counted-p.toPass)}, p.notes...), "; ")
}
