package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/armdocs"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// taskInspection is the inspection of one task.
type taskInspection struct {
	Inspection
	host   *environment.Host
	depth  depth
	task   tasks.Task
	origin workspace.Origin

	corpora *armdocs.Corpora // nil if an embeddings model does not answer
}

// tasks examines as many tasks at once as trials will run.
func (i Inspection) tasks(ctx context.Context, depth depth, embeddings func(context.Context) []Finding) (*environment.Host, []Finding, error) {
	host, err := i.NewHost()
	if err != nil {
		return nil, nil, err
	}
	var docs *armdocs.Corpora
	unreachable := embeddings(ctx)
	if ctx.Err() != nil {
		return host, nil, ctx.Err()
	}
	if len(unreachable) == 0 {
		docs = armdocs.New(host, i.Gateway, i.Experiment.Sandbox)
	} else if depth != full {
		return host, unreachable, nil
	}
	byTask := make([][]Finding, len(i.Experiment.Tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(i.Experiment.Concurrency)
	for n, task := range i.Experiment.Tasks {
		group.Go(func() (err error) {
			byTask[n], err = (&taskInspection{Inspection: i, host: host, depth: depth, task: task, corpora: docs}).run(ctx)
			if err == nil && i.OnChecked != nil {
				i.OnChecked(task.Name)
			}
			return err
		})
	}
	err = group.Wait()
	return host, append(slices.Concat(byTask...), unreachable...), err
}

// run gives what it had found even if ctx ends.
func (e *taskInspection) run(ctx context.Context) ([]Finding, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	findings, err := e.examine(ctx)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err() // whatever failed, the task is not to blame
	}
	if failure, ok := errors.AsType[*environment.CommandError](err); ok {
		findings, err = append(findings, Finding{Status: Fail, Kind: Setup, Path: configfile.At(failure.Key), Message: failure.Error()}), nil
	}
	if errors.Is(err, docker.ErrUnusableImage) {
		findings, err = append(findings, Finding{Status: Fail, Kind: Setup, Path: configfile.At(e.task.Container.Key()), Message: err.Error()}), nil
	}
	if err != nil && e.depth == full && ctx.Err() == nil {
		findings, err = append(findings, Finding{Status: Fail, Kind: Sandbox, Message: err.Error()}), nil
	}
	for n := range findings {
		findings[n].Task = e.task.Name
	}
	if err != nil {
		return findings, fmt.Errorf("task %s: %w", e.task.Name, err)
	}
	return findings, nil
}

func (e *taskInspection) examine(ctx context.Context) (findings []Finding, err error) {
	missing, err := e.host.Missing(ctx, e.task)
	if err != nil {
		return nil, err
	}
	fix := "install it, or see what hides it with `nightlab doctor %[1]s`"
	if e.host.Kind(e.task) == docker.Kind {
		fix = "install it in the image"
	}
	for n, program := range e.task.Requires {
		if slices.Contains(missing, program) {
			findings = append(findings, Finding{Status: Fail, Kind: Setup, Path: configfile.At("requires").Index(n), Message: fmt.Sprintf("the sandbox has no %s; "+fix, program)})
		}
	}
	if err := e.host.CanEnforce(e.task); err != nil {
		findings = append(findings, Finding{Status: Fail, Kind: Setup, Path: configfile.At("allow_hosts"), Message: err.Error()})
	}
	if err := environment.HasVariables(e.task); err != nil {
		findings = append(findings, Finding{Status: Fail, Kind: Setup, Message: err.Error()})
	}
	if len(findings) > 0 {
		return findings, nil
	}
	if findings, err = e.prepare(ctx); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) ([]Finding, error){e.docs, e.unproven, e.prove, e.toolboxes, e.verify, e.agents, e.leaks, e.fairness} {
		found, err := step(ctx)
		if ctx.Err() != nil {
			return append(findings, slices.DeleteFunc(found, Finding.mayBeInterruption)...), ctx.Err()
		}
		if findings = append(findings, found...); err != nil {
			return findings, err
		}
	}
	return findings, nil
}

// prepare runs the task's setup, and checks that a new sandbox can start its services.
func (e *taskInspection) prepare(ctx context.Context) (findings []Finding, err error) {
	if e.origin, err = e.host.Prepare(ctx, e.task); err != nil {
		return nil, err
	}
	if findings, err = e.reruns(ctx); err != nil {
		return nil, err
	}
	return findings, e.host.TryServices(ctx, e.task, e.origin, e.origin.Prepared)
}

// reruns reports the setup commands whose failure every new sandbox ignores. That is only a
// warning if the task has a solution, which can prove that no service is missing.
func (e *taskInspection) reruns(ctx context.Context) ([]Finding, error) {
	commands, err := e.host.Unrepeatable(ctx, e.task, e.origin, e.depth == full || !e.memo().Has(e.memoKey(proofKey)))
	if err != nil || len(commands) == 0 {
		return nil, err
	}
	finding := Finding{
		Status: Warn, Kind: Setup, Output: shortened(strings.Join(commands, "\n")),
		Message: "these setup commands fail when a new sandbox runs them again, even on the untouched workspace, so any service that they start is missing",
		Fix:     "make each safe to repeat, or add `|| true` to one that starts no service",
	}
	if e.task.Solved() < len(e.task.Tickets) {
		finding.Status, finding.Fix = Fail, finding.Fix+"; or give the task a solution, to prove that it passes without them"
	}
	return []Finding{finding}, nil
}

func (e *taskInspection) unproven(context.Context) ([]Finding, error) {
	finding := Finding{Status: Warn, Kind: Unproven, Message: "unproven: its proof was skipped"}
	if solved := e.task.Solved(); solved < len(e.task.Tickets) {
		finding.Path = ticketPath(solved + 1)
		finding.Message = fmt.Sprintf("unproven: ticket %d has no solution, so nothing shows that its checks can pass", solved+1)
		finding.Fix = `give the ticket "solution: FILE", a patch as git diff writes it`
	} else if e.depth > prepareOnly || e.memo().Has(e.memoKey(proofKey)) {
		return nil, nil
	}
	return []Finding{finding}, nil
}

func ticketPath(ticket int) configfile.Path { return configfile.At("tickets", strconv.Itoa(ticket-1)) }

func (e *taskInspection) memo() notebook.Memo[[]Finding] {
	return notebook.MachineMemoOf[[]Finding](e.Lab, "proven")
}

// memoKey covers the task and the exact sandbox that it was tried in.
func (e *taskInspection) memoKey(what string) string {
	settings := e.Experiment.Sandbox
	return digest.Of(append([]string{what, e.task.ProofDigest(), string(e.origin.Prepared), e.host.Kind(e.task), digest.Of(settings.Limits)}, settings.ReadOnly...))
}

// RememberProof notes that a task was proved by other means, so that a run does not prove it again.
func RememberProof(host *environment.Host, settings experiments.Sandbox, task tasks.Task, origin workspace.Origin) error {
	e := &taskInspection{Inspection: Inspection{Lab: host.Lab(), Experiment: experiments.Experiment{Sandbox: settings}}, host: host, task: task, origin: origin}
	_, err := e.memo().Get(e.memoKey(proofKey), func() ([]Finding, error) { return []Finding{}, nil })
	return err
}

var errNotStored = errors.New("not to be remembered")

// remembered calls try, or reuses its stored findings, as the depth asks. Findings that stop
// a run are not stored, and a new failure removes an old success.
func (e *taskInspection) remembered(what string, try func() ([]Finding, error)) ([]Finding, error) {
	key := e.memoKey(what)
	switch e.depth {
	case prepareOnly:
		return nil, nil
	case full:
		if err := e.memo().Forget(key); err != nil {
			return nil, err
		}
	}
	findings, err := e.memo().Get(key, func() ([]Finding, error) {
		findings, err := try()
		if err == nil && slices.ContainsFunc(findings, Finding.stopsRun) {
			err = errNotStored
		}
		return findings, err
	})
	if errors.Is(err, errNotStored) {
		return findings, nil
	}
	return findings, err
}

// asAgent calls use with the environment that an agent would start in, with its services running.
func (e *taskInspection) asAgent(ctx context.Context, access environment.Access, use func(context.Context, *environment.Environment) error) error {
	access.Hosts = e.task.Network.Agent
	return e.host.InScratch(ctx, e.origin, e.origin.Prepared, access, func(ctx context.Context, env *environment.Environment) error {
		if err := env.StartServices(ctx, e.task.Start); err != nil {
			return err
		}
		return use(ctx, env)
	})
}
