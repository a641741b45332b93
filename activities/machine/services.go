package machine

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/awake"
)

const (
	serviceTimeout = 2 * time.Minute
	firstPoll      = 20 * time.Millisecond
	longestPoll    = 500 * time.Millisecond
)

// The scripts take the service's number. What an earlier sandbox left is removed first.
const (
	serviceLog    = `log=$TMPDIR/service-$1.log; `
	launchService = serviceLog + `rm -rf "$log" "$log.exit" && : >"$log" && { { bash -c -- "$2"; echo $? >"$log.exit"; } >"$log" 2>&1 & }`
	serviceExit   = serviceLog + `[ -f "$log.exit" ] && read -r code <"$log.exit" && exit "$code"; exit 0`
	serviceOutput = serviceLog + `tail -c 4096 "$log"`
)

// TicketSetup names a ticket's own steps in errors.
const TicketSetup = "the ticket's setup"

// StartServices runs a task's boot steps, and starts its services in order, each once the one before is ready.
func (m *Machine) StartServices(ctx context.Context, services []tasks.Service) error {
	if err := m.boot(ctx); err != nil {
		return err
	}
	for i, service := range services {
		service.Timeout = cmp.Or(service.Timeout, serviceTimeout)
		var err error
		if service.Ready == "" {
			err = m.RunAll(ctx, "start", []string{service.Run}, service.Timeout)
		} else {
			err = m.serve(ctx, service, []string{strconv.Itoa(i + 1), service.Run})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) serve(ctx context.Context, service tasks.Service, args []string) error {
	own := func(script string) (sandbox.Result, error) {
		return m.Run(ctx, sandbox.Command{Script: script, Args: args, Timeout: time.Minute})
	}
	failure := &CommandError{Key: "start", Command: cmp.Or(service.Run, service.Ready)}
	var err error
	if failure.Result, err = own(launchService); err != nil || failure.Result.ExitCode != 0 {
		return cmp.Or(err, error(failure))
	}
	began := awake.Now()
	for wait := firstPoll; failure.how == ""; wait = min(2*wait, longestPoll) {
		probe, err := m.Run(ctx, sandbox.Command{Script: service.Ready, Timeout: max(service.Timeout-awake.Since(began), time.Second), MaxOutput: 1 << 10})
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
