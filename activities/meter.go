package activities

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// meter is a ticket's trial.Meter. It decides whether a model request may be sent.
type meter struct {
	run           *run
	progress      *progress
	round         BudgetRound // zero without a dollar budget
	askForDollars func(overspent float64) (granted float64, err error)
}

func (m *meter) Admit() error {
	if err := m.stillWanted(); err != nil || m.round == (BudgetRound{}) {
		return err
	}
	if err := m.run.allowance.cover(m.round, m.askForDollars); err != nil {
		return err
	}
	return m.stillWanted() // asking the workflow may have taken long
}

func (m *meter) stillWanted() error {
	if m.run.draining.Load() {
		return errDraining
	}
	if !m.progress.read().Suspending {
		return nil
	}
	// A pause may have been lifted during a long command, and suspending would cost an outside agent its work.
	_, err := m.run.statusIfRunning()
	return err
}

// reportOverspent is for a ticket that ends, since its worker may never ask for dollars again.
func (m *meter) reportOverspent() {
	if m.round != (BudgetRound{}) && m.run.allowance.leftIn(m.round) < 0 {
		_ = m.run.allowance.cover(m.round, m.askForDollars) // a refusal reports it too
	}
}

func (m *meter) Spend(dollars float64) {
	m.run.allowance.add(-dollars)
	m.run.Metrics.spend(dollars)
	m.progress.change(func(now *notebook.Underway) { now.Turns++ })
}

func (m *meter) Waiting(cause string) {
	m.progress.change(func(now *notebook.Underway) { now.Waiting = cause })
}

func (m *meter) Resumed(turns int) {
	m.progress.change(func(now *notebook.Underway) { now.Turns = turns })
}

// GrantUpdate is the experiment workflow's update that takes a GrantRequest,
// and gives the dollars that the worker may spend next. Zero means that none are left.
const GrantUpdate = "grant"

// GrantRequest comes from a worker that has spent all that it was granted.
type GrantRequest struct {
	Round     BudgetRound
	Overspent float64 // a reply's cost is known only once it has come
}

// BudgetRound says whom to ask for dollars. A round ends when the workflow counts the spend again, which voids all earlier grants.
type BudgetRound struct {
	Workflow string
	FirstRun string // tells a workflow from one that it replaced under the same id
	Number   int
}

// allowance is what a worker has left of the dollars that it was granted in one run.
type allowance struct {
	asking sync.Mutex // one grant serves all the tickets that wait for it

	mu    sync.Mutex
	round BudgetRound
	left  float64
}

func (a *allowance) add(dollars float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.left += dollars
}

func (a *allowance) leftIn(round BudgetRound) float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if round != a.round {
		a.round, a.left = round, 0
	}
	return a.left
}

// cover returns once the worker has dollars to spend. It suspends the ticket if the budget has none.
func (a *allowance) cover(round BudgetRound, ask func(overspent float64) (float64, error)) error {
	a.asking.Lock()
	defer a.asking.Unlock()
	for left := a.leftIn(round); left <= 0; left = a.leftIn(round) {
		granted, err := ask(-left)
		if err != nil {
			return err
		}
		if a.add(granted - left); granted == 0 {
			return &suspension{State: notebook.OutOfBudget}
		}
	}
	return nil
}

// asker gives the function that asks the workflow for dollars. It waits for as long as Temporal is away.
func asker(ctx context.Context, round BudgetRound) func(overspent float64) (float64, error) {
	return func(overspent float64) (granted float64, err error) {
		options := client.UpdateWorkflowOptions{
			UpdateID: rand.Text(), WorkflowID: round.Workflow, UpdateName: GrantUpdate,
			Args: []any{GrantRequest{round, overspent}}, WaitForStage: client.WorkflowUpdateStageCompleted,
		}
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			update, err := activity.GetClient(ctx).UpdateWorkflow(ctx, options)
			if errors.As(err, new(*serviceerror.NotFound)) {
				return 0, &suspension{notebook.Interrupted, "the experiment's workflow has ended"}
			}
			if err == nil && update.Get(ctx, &granted) == nil {
				return granted, nil
			}
		}
		return 0, ctx.Err()
	}
}
