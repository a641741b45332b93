package environment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	serviceTimeout = 2 * time.Minute
	firstPoll      = 20 * time.Millisecond
	longestPoll    = 500 * time.Millisecond
)

// These scripts take the service's number. launchService first removes the files of an earlier sandbox.
const (
	serviceLog    = `log=$TMPDIR/service-$1.log; `
	launchService = serviceLog + `rm -rf "$log" "$log.exit" && : >"$log" && { { bash -c -- "$2"; echo $? >"$log.exit"; } >"$log" 2>&1 & }`
	serviceExit   = serviceLog + `[ -f "$log.exit" ] && read -r code <"$log.exit" && exit "$code"; exit 0`
	serviceOutput = serviceLog + `tail -c 4096 "$log"`
)

// TicketSetup names a ticket's own steps in errors.
const TicketSetup = "the ticket's setup"

// StartServices runs a task's boot steps, and starts its services in order, each once the one before is ready.
func (e *Environment) StartServices(ctx context.Context, services []tasks.Service) error {
	if err := e.boot(ctx); err != nil {
		return err
	}
	for i, service := range services {
		service.Timeout = cmp.Or(service.Timeout, serviceTimeout)
		var err error
		if service.Ready == "" {
			err = e.RunAll(ctx, "start", []string{service.Run}, service.Timeout)
		} else {
			err = e.serve(ctx, service, []string{strconv.Itoa(i + 1), service.Run})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Environment) serve(ctx context.Context, service tasks.Service, args []string) error {
	own := func(script string) (sandbox.Result, error) {
		return e.Run(ctx, sandbox.Command{Script: script, Args: args, Timeout: time.Minute})
	}
	failure := &CommandError{Key: "start", Command: cmp.Or(service.Run, service.Ready)}
	var err error
	if failure.Result, err = own(launchService); err != nil || failure.Result.ExitCode != 0 {
		return cmp.Or(err, error(failure))
	}
	began := awake.Now()
	for wait := firstPoll; failure.how == ""; wait = min(2*wait, longestPoll) {
		probe, err := e.Run(ctx, sandbox.Command{Script: service.Ready, Timeout: max(service.Timeout-awake.Since(began), time.Second), MaxOutput: 1 << 10})
		if err != nil || probe.ExitCode == 0 {
			return err
		}
		// Exit 0 is no failure: a daemon's launcher ends that way.
		switch ended, err := own(serviceExit); {
		case err != nil:
			return err
		case ended.ExitCode != 0:
			failure.how = fmt.Sprintf("ended with exit code %d before it was ready", ended.ExitCode)
		case awake.Since(began) > service.Timeout:
			failure.how = strings.TrimSpace(fmt.Sprintf("was not ready in %s: `%s` still fails\n%s", service.Timeout, service.Ready, probe.Output))
		default:
			time.Sleep(wait)
		}
	}
	if failure.Result, err = own(serviceOutput); err != nil {
		return err
	}
	failure.Result.Output = "The service's output:\n" + cmp.Or(failure.Result.Output, "(none)")
	return failure
}

// TryServices starts a task's services on a copy of a snapshot.
func (h *Host) TryServices(ctx context.Context, task tasks.Task, origin workspace.Origin, at filetree.ID) error {
	if len(task.Boot)+len(task.Start) == 0 {
		return nil
	}
	return h.InScratch(ctx, origin, at, AgentAccess(task), func(ctx context.Context, env *Environment) error {
		return env.StartServices(ctx, task.Start)
	})
}

const maxIgnoredFailureBytes = 1 << 20

// boot runs the task's boot steps, which carry on past a failed command. Such a failure is harmless if it also
// happened before the run, and is the agent's doing if the command works on the untouched workspace. Any other is
// an infrastructure error, and must not be a *CommandError, which could score zero.
func (e *Environment) boot(ctx context.Context) error {
	e.ignoredFailures = nil
	if err := e.RunSteps(ctx, "start", e.origin.Requirements.Boot...); err != nil || len(e.ignoredFailures) == 0 {
		return err
	}
	phase := rerun{e.host, e.origin, e.access}
	baseline, err := phase.baseline(ctx)
	unexpected := lists.Filter(e.ignoredFailures, func(command string) bool { return !slices.Contains(baseline, command) })
	if err != nil || len(unexpected) == 0 {
		return err
	}
	untouched, err := phase.failures(ctx)
	if i := slices.IndexFunc(unexpected, func(command string) bool { return slices.Contains(untouched, command) }); i >= 0 {
		return fmt.Errorf("the setup command %.200s no longer works in a new sandbox, even on the untouched workspace", unexpected[i])
	}
	return err
}

func (e *Environment) readIgnoredFailures(ctx context.Context, step tasks.Step) error {
	if step.IgnoredFailures == "" {
		return nil
	}
	text, _, err := e.ReadFile(ctx, step.IgnoredFailures, maxIgnoredFailureBytes)
	e.ignoredFailures = append(e.ignoredFailures, strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })...)
	return err
}

// Unrepeatable lists the setup commands that fail when they run again on the untouched workspace, for the agent or the
// checks. The answer is stored, and boot compares each trial with it. renew replaces a stored one.
func (h *Host) Unrepeatable(ctx context.Context, task tasks.Task, origin workspace.Origin, renew bool) (commands []string, err error) {
	if !slices.ContainsFunc(task.Boot, func(step tasks.Step) bool { return step.IgnoredFailures != "" }) {
		return nil, nil
	}
	for _, access := range []Access{AgentAccess(task), ChecksAccess(task)} {
		phase := rerun{h, origin, access}
		if renew {
			if err := phase.memo().Forget(phase.key()); err != nil {
				return nil, err
			}
		}
		failed, err := phase.baseline(ctx)
		if err != nil {
			return nil, err
		}
		commands = append(commands, failed...)
	}
	slices.Sort(commands)
	return slices.Compact(commands), nil
}

// rerun is a task's boot on its untouched workspace, with one phase's network.
type rerun struct {
	host   *Host
	origin workspace.Origin
	access Access
}

func (r rerun) memo() notebook.Memo[[]string] { return notebook.MemoOf[[]string](r.host.lab, "reruns") }

func (r rerun) key() string {
	return digest.Of([]string{string(r.origin.Prepared), digest.Of(r.origin.Requirements.Boot), fmt.Sprint(r.access.Network, r.access.Hosts)})
}

// baseline returns the failures of the first rerun, which the lab remembers.
func (r rerun) baseline(ctx context.Context) ([]string, error) {
	return r.memo().Get(r.key(), func() ([]string, error) { return r.failures(ctx) })
}

func (r rerun) failures(ctx context.Context) (commands []string, err error) {
	r.access.OnRefusal = nil // these refusals belong to no trial
	err = r.host.InScratch(ctx, r.origin, r.origin.Prepared, r.access, func(ctx context.Context, untouched *Environment) error {
		err := untouched.RunSteps(ctx, "start", r.origin.Requirements.Boot...)
		commands = untouched.ignoredFailures
		return err
	})
	return commands, err
}
