package workflows

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// campaign runs a sequential experiment on a notebook in memory, which outlives each workflow.
type campaign struct {
	t       *testing.T
	planned experiments.Experiment
	order   stopping.Order
	trial   func(stopping.Position) (score *float64, takes time.Duration)
	cancel  time.Duration // cancels the next workflow after this long, unless zero
	pages   int

	mu      sync.Mutex
	state   notebook.State
	started []start
	records map[stopping.Position]notebook.Trial
}

type start struct {
	stopping.Position
	front        int // the first block that a test was waiting for
	controlEnded bool
}

func newCampaign(t *testing.T, effect float64, concurrency int, arms ...string) *campaign {
	e := experiments.Experiment{
		Name: "e", Control: arms[0], Concurrency: concurrency, Design: experiments.Design{Kind: experiments.Sequential, Effect: effect},
		Arms: lists.Map(arms, func(name string) experiments.Arm { return experiments.Arm{Name: name} }),
	}
	for i := range 5 {
		e.Tasks = append(e.Tasks, tasks.Task{Name: fmt.Sprint(i), Attempts: 50})
	}
	return &campaign{t: t, planned: e, order: stopping.OrderOf(e), records: map[stopping.Position]notebook.Trial{}}
}

// monitor needs the lock while a workflow runs.
func (c *campaign) monitor() *stopping.Monitor {
	results := notebook.Results{Plan: notebook.Plan{Experiment: c.planned}}
	for _, trial := range c.records {
		results.Trials = append(results.Trials, trial)
	}
	return stopping.Replay(results)
}

func (c *campaign) nextTrials(_ context.Context, request activities.PageRequest) (activities.Page, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pages++
	page, err := activities.NewPager(c.planned).Sequential(request, c.monitor())
	page.Needs = make([]activities.Needs, len(c.planned.Arms))
	return page, err
}

func (c *campaign) setState(_ context.Context, state activities.StateRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = state.State
	return nil
}

// work stands in for the Trial workflow.
func (c *campaign) work(ctx workflow.Context, input TrialInput) (result TrialResult, err error) {
	id := input.ID
	var takes time.Duration
	if err := workflow.ExecuteLocalActivity(options.withNotebook(ctx), c.begin, id).Get(ctx, &takes); err != nil {
		return result, err
	}
	if err := workflow.Sleep(ctx, takes); err != nil {
		return result, err
	}
	err = workflow.ExecuteLocalActivity(options.withNotebook(ctx), c.record, id).Get(ctx, &result)
	return result, err
}

func (c *campaign) begin(id experiments.TrialID) (time.Duration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place, monitor := c.order.Position(id.Task, id.Arm, id.Attempt), c.monitor()
	c.started = append(c.started, start{place, monitor.Front(), monitor.Ended(stopping.Position{Block: place.Block})})
	_, takes := c.trial(place)
	return takes, nil
}

func (c *campaign) record(id experiments.TrialID) (TrialResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != notebook.Running {
		return TrialResult{Suspended: &activities.RunState{State: c.state}}, nil
	}
	place := c.order.Position(id.Task, id.Arm, id.Attempt)
	score, _ := c.trial(place)
	c.records[place] = notebook.Trial{Task: id.Task, Arm: id.Arm, Attempt: id.Attempt, Score: score}
	return TrialResult{Score: score}, nil
}

// run starts a new workflow, as after a lost Temporal file.
func (c *campaign) run() notebook.State {
	c.state = notebook.Running
	env := newEnvironment()
	env.RegisterWorkflowWithOptions(c.work, workflow.RegisterOptions{Name: "Trial"})
	env.OnActivity(calls.NextTrials, mock.Anything, mock.Anything).Return(c.nextTrials)
	env.OnActivity(calls.StoreState, mock.Anything, mock.Anything).Return(c.setState)
	if c.cancel > 0 {
		env.RegisterDelayedCallback(env.CancelWorkflow, c.cancel)
	}
	env.ExecuteWorkflow(Experiment, ExperimentInput{Options: options, Concurrency: c.planned.Concurrency})
	require.NoError(c.t, env.GetWorkflowError())
	return c.state
}

// oneByOne gives the tests as they would stand had each trial run alone.
func (c *campaign) oneByOne() []*stopping.ArmTest {
	monitor := stopping.Replay(notebook.Results{Plan: notebook.Plan{Experiment: c.planned}})
	for _, block := range c.planned.Blocks() {
		for _, arm := range c.planned.Arms {
			place := c.order.Position(block.Task, arm.Name, block.Attempt)
			score, _ := c.trial(place)
			monitor.Add(place, stopping.Result{Score: score})
		}
	}
	return monitor.Tests
}

func (c *campaign) lastBlock(arm int) (last int) {
	for _, trial := range c.started {
		if trial.Arm == arm {
			last = max(last, trial.Block)
		}
	}
	return last
}

func passIf(passed bool) *float64 {
	if passed {
		return new(1.0)
	}
	return new(0.0)
}

// In the order of ending, the arm would win dozens of blocks before losing one.
func TestSlowFailuresDoNotMakeAWin(t *testing.T) {
	c := newCampaign(t, 0.2, 32, "control", "arm")
	c.trial = func(at stopping.Position) (*float64, time.Duration) {
		passed := at.Block%2 != at.Arm
		if at.Arm == 1 && !passed {
			return passIf(passed), 10 * time.Hour
		}
		return passIf(passed), time.Minute
	}
	require.Equal(t, notebook.Finished, c.run())
	require.Equal(t, sequential.NotBetter, c.monitor().Tests[0].State())
	require.Equal(t, c.oneByOne(), c.monitor().Tests)
}

func TestLaunchingWaitsForAStuckBlock(t *testing.T) {
	c := newCampaign(t, 0.1, 2, "control", "arm")
	c.trial = func(at stopping.Position) (*float64, time.Duration) {
		if at.Block == 0 && at.Arm == 1 {
			return passIf(true), 100 * time.Hour
		}
		return passIf(at.Arm == 1), time.Minute
	}
	require.Equal(t, notebook.Finished, c.run())
	require.Equal(t, c.oneByOne(), c.monitor().Tests, "its block is not skipped")
	furthest := slices.Max(lists.Map(c.started, func(s start) int { return s.Block - s.front }))
	require.Equal(t, 2*blocksAheadPerSlot-1, furthest)
}

// threeFates has a harmful arm, a perfect one and a good one, with trials of uneven length.
func threeFates(at stopping.Position) (*float64, time.Duration) {
	passed := []bool{at.Block%2 == 0, false, true, at.Block%5 > 0}[at.Arm]
	return passIf(passed), time.Duration(10+(at.Block*7+at.Arm*3)%11) * time.Minute
}

func TestDecidedArmsLeaveLaterBlocks(t *testing.T) {
	c := newCampaign(t, 0.2, 4, "control", "bad", "best", "good")
	c.trial = threeFates
	require.Equal(t, notebook.Finished, c.run())
	bets := c.monitor().Tests
	require.Equal(t, c.oneByOne(), bets)
	require.Equal(t, []sequential.State{sequential.NotBetter, sequential.Better, sequential.Better}, lists.Map(bets, (*stopping.ArmTest).State))
	for _, bet := range bets {
		require.Less(t, c.lastBlock(bet.Arm), bet.Reached+4)
	}
	require.Less(t, c.lastBlock(1), c.lastBlock(3))
	require.Less(t, len(c.records), len(c.started), "the last trials are suspended")

	started := len(c.started)
	require.Equal(t, notebook.Finished, c.run())
	require.Len(t, c.started, started)
}

func TestRestartsGiveTheSameDecisions(t *testing.T) {
	c := newCampaign(t, 0.2, 4, "control", "bad", "best", "good")
	c.trial, c.cancel = threeFates, 95*time.Minute
	for c.run() == notebook.Cancelled {
		require.Less(t, c.pages, 100)
	}
	require.Greater(t, c.pages, 2)
	require.Equal(t, c.oneByOne(), c.monitor().Tests)
}

func TestTheTestCarriesOnAcrossPages(t *testing.T) {
	c := newCampaign(t, 0.02, 8, "control", "arm")
	c.trial = func(at stopping.Position) (*float64, time.Duration) {
		return passIf(at.Block%2 == at.Arm || at.Arm == 1 && at.Block > 150), time.Minute
	}
	require.Equal(t, notebook.Finished, c.run())
	require.Equal(t, 2, c.pages)
	require.Equal(t, c.oneByOne(), c.monitor().Tests)
}

func TestAnOutageIsRetriedBeforeAnythingIsDecided(t *testing.T) {
	c, down := newCampaign(t, 0.2, 2, "control", "arm"), true
	c.trial = func(at stopping.Position) (*float64, time.Duration) {
		if down && at.Block >= 2 {
			return nil, time.Minute
		}
		return passIf(at.Arm == 1), time.Minute
	}
	require.Equal(t, notebook.Halted, c.run())
	down = false
	require.Equal(t, notebook.Finished, c.run())
	require.Equal(t, c.oneByOne(), c.monitor().Tests)
}

func TestAForkWaitsForItsControlWhileOthersRun(t *testing.T) {
	c := newCampaign(t, 0.2, 3, "control", "forked", "whole")
	c.planned.Design.Fork, c.planned.Arms[2].Notes = true, "unlike the control"
	c.trial = func(at stopping.Position) (*float64, time.Duration) { return passIf(at.Arm > 0), time.Hour }
	require.Equal(t, notebook.Finished, c.run())
	require.Equal(t, c.oneByOne(), c.monitor().Tests)
	for _, trial := range c.started {
		require.True(t, trial.Arm != 1 || trial.controlEnded)
	}
	require.Contains(t, lists.Map(c.started[:3], func(s start) int { return s.Block }), 1)
}

func TestARaceSurvivesRestarts(t *testing.T) {
	c := newCampaign(t, 0.2, 4, "control", "bad", "best", "good")
	c.planned.Design.Goal, c.trial, c.cancel = experiments.Best, threeFates, 95*time.Minute
	for c.run() == notebook.Cancelled {
		require.Less(t, c.pages, 100)
	}
	monitor := c.monitor()
	require.Equal(t, c.oneByOne(), monitor.Tests)
	require.Same(t, monitor.Tests[1], monitor.Race.Leader)
	require.Equal(t, monitor.Race.End, monitor.Race.Leader.Used)
	require.Less(t, c.lastBlock(3), monitor.Race.Picked+4, "a beaten arm runs no fresh blocks")
}

func TestChangesStopTogetherAcrossRestarts(t *testing.T) {
	c := newCampaign(t, 0.2, 4, experiments.Drawn, experiments.Mirror)
	c.planned.Control = experiments.NoChanges
	c.planned.Changes = &experiments.Changes{Base: experiments.Arm{Name: experiments.NoChanges}, Each: []experiments.Arm{{Name: "idle"}, {Name: "helps"}}}
	c.order, c.cancel = stopping.OrderOf(c.planned), 95*time.Minute
	c.trial = func(at stopping.Position) (*float64, time.Duration) {
		_, takes := threeFates(at)
		return passIf(at.Drawn.Has(1) == (at.Arm == 0)), takes
	}
	for c.run() == notebook.Cancelled {
		require.Less(t, c.pages, 100)
	}
	bets := c.monitor().Tests
	require.Equal(t, c.oneByOne(), bets)
	require.Equal(t, []sequential.State{sequential.NotBetter, sequential.Better}, lists.Map(bets, (*stopping.ArmTest).State))
	require.Less(t, c.lastBlock(0), max(bets[0].Reached, bets[1].Reached)+4)
}
