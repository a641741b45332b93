package worker

import (
	"slices"
	"sync"
	"time"

	sdkworker "go.temporal.io/sdk/worker"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/workflows"
)

const (
	// A dead worker delays each workflow that it had in memory by so much.
	stickyTimeout = time.Second
	// Agents' builds can starve this process for longer than the SDK's default second.
	deadlockTimeout = time.Minute
	// Longer than any drain, and the upload of the snapshots after it.
	stopTimeout = 365 * 24 * time.Hour
	// Workflow tasks are brief, but one that reads the notebook may wait for a bucket.
	workflowSlots = 64
)

// polling is a worker that takes tasks from Temporal.
type polling struct {
	activities *activities.Activities
	queues     []sdkworker.Worker
}

// startPolling takes tasks from the queue of all workers, from one for each label, and from
// the worker's own. The result must be stopped even if there is an error.
func startPolling(from *server, all string, labels []string, fail func(error), config activities.Config) (*polling, error) {
	config.Queue = all + ".worker." + digest.Of(config.Name)[:12]
	p := &polling{activities: activities.New(config)}
	shared := lists.Map(labels, func(label string) string { return workflows.QueueFor(all, label) })
	for _, queue := range slices.Compact(slices.Concat([]string{all}, shared, []string{config.Queue})) {
		slots := config.Slots.Supplier()
		if queue == config.Queue {
			slots = config.Slots.OwnSupplier()
		}
		tuner, err := tunerOf(slots)
		if err != nil {
			return p, err
		}
		poller := sdkworker.New(from.Client, queue, sdkworker.Options{
			Tuner:                        tuner,
			DisableWorkflowWorker:        queue != all,
			StickyScheduleToStartTimeout: stickyTimeout,
			DeadlockDetectionTimeout:     deadlockTimeout,
			WorkerStopTimeout:            stopTimeout,
			OnFatalError:                 fail,
		})
		if queue == all {
			poller.RegisterWorkflow(workflows.Experiment)
			poller.RegisterWorkflow(workflows.Trial)
		}
		poller.RegisterActivity(p.activities)
		if err := poller.Start(); err != nil {
			return p, err
		}
		p.queues = append(p.queues, poller)
	}
	return p, nil
}

// stop closes the polls and, after a delay, drains the worker. It returns once no sandbox is left.
func (p *polling) stop(delay, drain time.Duration) {
	var stopping sync.WaitGroup
	for _, queue := range p.queues {
		stopping.Go(queue.Stop)
	}
	time.Sleep(delay)
	activities.Drain(p.activities, drain)
	p.activities.Log.Info("draining")
	stopping.Wait()
}

func tunerOf(activitySlots sdkworker.SlotSupplier) (sdkworker.WorkerTuner, error) {
	fixed, err := sdkworker.NewFixedSizeTuner(sdkworker.FixedSizeTunerOptions{NumWorkflowSlots: workflowSlots, NumLocalActivitySlots: workflowSlots})
	if err != nil {
		return nil, err
	}
	return sdkworker.NewCompositeTuner(sdkworker.CompositeTunerOptions{
		ActivitySlotSupplier:        activitySlots,
		WorkflowSlotSupplier:        fixed.GetWorkflowTaskSlotSupplier(),
		LocalActivitySlotSupplier:   fixed.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           fixed.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: fixed.GetSessionActivitySlotSupplier(),
	})
}
