package environment_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/environment/environmenttest"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

func hostWithSetup(t *testing.T) (*environment.Host, tasks.Task) {
	host, experiment := environmenttest.Load(t, environmenttest.Files{
		"experiment.yaml": "tasks: [t]\nagent: nop\narms: {control: {}}\nsandbox: {kind: native}",
		"t/task.yaml":     "requires: [bash]\nsetup: [touch made]\ntickets: [{prompt: Wait., checks: [{name: any, run: 'true'}]}]",
	})
	return host, experiment.Tasks[0]
}

// awaitWriter returns once an exclusive check has asked for the lock.
func awaitWriter(host *environment.Host) {
	for host.Exclusive.TryRLock() {
		host.Exclusive.RUnlock()
		time.Sleep(time.Millisecond)
	}
}

func TestCommandsWaitForAnExclusiveCheck(t *testing.T) {
	for name, run := range map[string]func(context.Context, *environment.Host, tasks.Task) error{
		"setup": func(ctx context.Context, host *environment.Host, task tasks.Task) error {
			_, err := host.Prepare(ctx, task)
			return err
		},
		"required programs": func(ctx context.Context, host *environment.Host, task tasks.Task) error {
			_, err := host.Missing(ctx, task)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, task := hostWithSetup(t)
			_, release := host.Exclude(t.Context())
			ended := make(chan error, 1)
			go func() { ended <- run(t.Context(), host, task) }()
			require.Never(t, func() bool { return len(ended) > 0 }, time.Second, 10*time.Millisecond)
			release()
			require.NoError(t, <-ended)
		})
	}
}

func TestAnExclusiveCheckWaitsForNestedWorkWithoutDeadlock(t *testing.T) {
	host, task := hostWithSetup(t)
	origin, err := host.Prepare(t.Context(), task)
	require.NoError(t, err)
	checked, queued := make(chan error, 1), make(chan error, 1)
	err = host.InScratch(t.Context(), origin, origin.Prepared, environment.Access{}, func(ctx context.Context, _ *environment.Environment) error {
		go func() {
			ctx, release := host.Exclude(t.Context())
			defer release()
			_, err := host.OnPath(ctx, origin, []string{"bash"})
			checked <- err
		}()
		awaitWriter(host)
		// This one queues behind the check, so the same setup below must not wait for it.
		task.Setup = []string{"touch other"}
		go func() {
			_, err := host.Prepare(t.Context(), task)
			queued <- err
		}()
		require.Never(t, func() bool { return len(queued) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
		_, err := host.Prepare(ctx, task)
		require.Empty(t, checked)
		return err
	})
	require.NoError(t, err)
	require.NoError(t, <-checked)
	require.NoError(t, <-queued)
}
