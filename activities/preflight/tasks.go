package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/library"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// exam is the examination of one task.
type exam struct {
	Inspection
	host   *machine.Host
	depth  depth
	task   tasks.Task
	origin workspace.Origin

	library *library.Library // nil if an embeddings model does not answer
}

// tasks examines as many tasks at once as trials will run.
func (i Inspection) tasks(ctx context.Context, depth depth, embeddings func(context.Context) []Finding) (*machine.Host, []Finding, error) {
	host, err := i.NewHost()
	if err != nil {
		return nil, nil, err
	}
	var docs *library.Library
	silent := embeddings(ctx)
	if len(silent) == 0 {
		docs = library.New(host, i.Gateway, i.Experiment.Sandbox)
	} else if depth != afresh {
		return host, silent, nil
	}
	byTask := make([][]Finding, len(i.Experiment.Tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(i.Experiment.Concurrency)
	for n, task := range i.Experiment.Tasks {
		group.Go(func() (err error) {
			byTask[n], err = (&exam{Inspection: i, host: host, depth: depth, task: task, library: docs}).run(ctx)
			return err
		})
	}
	err = group.Wait()
	return host, append(slices.Concat(byTask...), silent...), err
}

func (e *exam) run(ctx context.Context) ([]Finding, error) {
	findings, err := e.examine(ctx)
	if failure, ok := errors.AsType[*machine.CommandError](err); ok {
		findings, err = append(findings, Finding{Status: Fail, Kind: Setup, Path: yamlfile.At(failure.Key), Message: failure.Error()}), nil
	}
	if errors.Is(err, docker.ErrUnfit) {
		findings, err = append(findings, Finding{Status: Fail, Kind: Setup, Path: yamlfile.At(e.task.Container.Key()), Message: err.Error()}), nil
	}
	if err != nil && e.depth == afresh {
		findings, err = append(findings, Finding{Status: Fail, Kind: Sandbox, Message: err.Error()}), nil
	}
	for n := range findings {
		findings[n].Task = e.task.Name
	}
	if err != nil {
		return nil, fmt.Errorf("task %s: %w", e.task.Name, err)
	}
	return findings, nil
}

func (e *exam) examine(ctx context.Context) (findings []Finding, err error) {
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
			findings = append(findings, Finding{Status: Fail, Kind: Setup, Path: yamlfile.At("requires").Index(n), Message: fmt.Sprintf("the sandbox has no %s; "+fix, program)})
		}
	}
	if err := e.host.CanEnforce(e.task); err != nil {
		findings = append(findings, Finding{Status: Fail, Kind: Setup, Path: yamlfile.At("allow_hosts"), Message: err.Error()})
	}
	if err := machine.HasVariables(e.task); err != nil {
		findings = append(findings, Finding{Status: Fail, Kind: Setup, Message: err.Error()})
	}
	if len(findings) > 0 {
		return findings, nil
	}
	if e.origin, err = e.host.Prepare(ctx, e.task); err != nil {
		return nil, err
	}
	if findings, err = e.reruns(ctx); err != nil {
		return nil, err
	}
	if err := e.host.TryServices(ctx, e.task, e.origin, e.origin.Prepared); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) ([]Finding, error){e.docs, e.unproven, e.prove, e.toolboxes, e.verify, e.agents, e.leaks} {
		found, err := step(ctx)
		if findings = append(findings, found...); err != nil {
			return findings, err
		}
	}
	return findings, nil
}

// reruns names the setup commands that every sandbox passes over. Only a solution
// that scores 1 without them shows that no service is missing.
func (e *exam) reruns(ctx context.Context) ([]Finding, error) {
	commands, err := e.host.Unrepeatable(ctx, e.task, e.origin, e.depth == afresh || !e.memo().Has(e.memoKey(proofKey)))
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

func (e *exam) unproven(context.Context) ([]Finding, error) {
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

func ticketPath(ticket int) yamlfile.Path { return yamlfile.At("tickets", strconv.Itoa(ticket-1)) }

func (e *exam) memo() notebook.Memo[[]Finding] {
	return notebook.MachineMemoOf[[]Finding](e.Lab, "proven")
}

// memoKey covers the task and the very sandbox that it was tried in.
func (e *exam) memoKey(what string) string {
	settings := e.Experiment.Sandbox
	return digest.Of(append([]string{what, e.task.Digest(), string(e.origin.Prepared), e.host.Kind(e.task), digest.Of(settings.Limits)}, settings.ReadOnly...))
}

var errUnfit = errors.New("not to be remembered")

// remembered tries something as often as the depth asks. The lab keeps only
// findings that let a run go on, and a fresh failure takes back an old success.
func (e *exam) remembered(what string, try func() ([]Finding, error)) ([]Finding, error) {
	key := e.memoKey(what)
	switch e.depth {
	case prepareOnly:
		return nil, nil
	case afresh:
		if err := e.memo().Forget(key); err != nil {
			return nil, err
		}
	}
	findings, err := e.memo().Get(key, func() ([]Finding, error) {
		findings, err := try()
		if err == nil && slices.ContainsFunc(findings, Finding.stopsRun) {
			err = errUnfit
		}
		return findings, err
	})
	if errors.Is(err, errUnfit) {
		return findings, nil
	}
	return findings, err
}

// asAgent lends use the sandbox that an agent would get on a snapshot.
func (e *exam) asAgent(ctx context.Context, at filetree.ID, use func(*machine.Machine) error) error {
	return e.asAgentWith(ctx, at, machine.Access{}, use)
}

func (e *exam) asAgentWith(ctx context.Context, at filetree.ID, access machine.Access, use func(*machine.Machine) error) error {
	e.host.Floor.RLock()
	defer e.host.Floor.RUnlock()
	access.Hosts = e.task.Network.Agent
	place, err := e.host.Scratch(ctx, e.origin, at, access)
	if err != nil {
		return err
	}
	defer place.Discard()
	if err := place.StartServices(ctx, e.task.Start); err != nil {
		return err
	}
	return use(place)
}
