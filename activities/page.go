package activities

import (
	"context"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// PageRequest asks for about Size trials that have yet to run, from block number From on.
type PageRequest struct {
	Run   Run
	From  int
	Size  int
	Smoke bool `json:",omitempty"` // look at the first block only
	Retry bool `json:",omitempty"` // give a sequential design's invalid trials instead, if any may run again
}

// Launch is a trial to start.
type Launch struct {
	ID experiments.TrialID
	stopping.Position
	Forked bool `json:",omitempty"` // it goes on from its block's control, which must end first
}

// Page is a run of whole blocks' trials, in launch order.
type Page struct {
	Trials []Launch
	Next   int // the first block after the page
	Last   bool
	// Retries marks a page of invalid trials. They have it to themselves, so
	// that nothing is decided while a skipped block may still come back.
	Retries bool                 `json:",omitempty"`
	Scores  *stopping.Scoreboard `json:",omitempty"` // a sequential design's scores so far
	Needs   []Needs              // by arm
}

// NextTrials finds the experiment's place in the notebook.
func (a *Activities) NextTrials(_ context.Context, request PageRequest) (page Page, err error) {
	err = a.withRun(request.Run, func(r *run) (err error) {
		page, err = r.nextTrials(request)
		page.Needs = needsOf(r.experiment)
		return err
	})
	return page, err
}

func (r *run) nextTrials(request PageRequest) (Page, error) {
	if !r.experiment.Plan.Experiment.Design.IsSequential() {
		scored, err := r.experiment.ScoredKeys()
		if err != nil {
			return Page{}, err
		}
		return r.pager.fill(request, func(trial Launch) (bool, error) {
			slot, err := r.experiment.Slot(trial.ID)
			return err == nil && !scored[slot.Key], err
		})
	}
	trials, err := r.experiment.Trials()
	if err != nil {
		return Page{}, err
	}
	return r.pager.Sequential(request, stopping.Replay(notebook.Results{Plan: r.experiment.Plan, Trials: trials}))
}

// Needs is what a trial of one arm asks of the workers.
type Needs struct {
	Label  string        `json:",omitempty"`
	Limits []ServerLimit `json:",omitempty"`
}

// ServerLimit bounds the trials that use one model server at once.
type ServerLimit struct {
	Server int // a number, since an address may hold a secret
	Trials int
}

func needsOf(experiment *notebook.Experiment) []Needs {
	var servers []string
	return lists.Map(experiment.Plan.Experiment.Arms, func(arm experiments.Arm) Needs {
		needs := Needs{Label: arm.WorkerLabel()}
		models := []experiments.Model{arm.At(1).Model, arm.Model}
		if changes := experiment.Plan.Experiment.Changes; changes != nil {
			models = append(models, changes.Sum(arm.Name, changes.Each).Model)
		}
		for _, model := range models {
			// A single worker's gateway counts the requests themselves, which keeps more trials going.
			if model.Concurrency == 0 || experiment.Lab.Bucket == nil {
				continue
			}
			if !slices.Contains(servers, model.URL) {
				servers = append(servers, model.URL)
			}
			needs.Limits = append(needs.Limits, ServerLimit{Server: slices.Index(servers, model.URL), Trials: model.Concurrency})
		}
		needs.Limits = slices.Compact(needs.Limits)
		return needs
	})
}

// Pager cuts an experiment's trials into pages.
type Pager struct {
	experiment experiments.Experiment
	blocks     []experiments.Block
	order      stopping.Order
	forked     []bool // by arm
}

// NewPager gives the pager of an experiment.
func NewPager(e experiments.Experiment) Pager {
	return Pager{experiment: e, blocks: e.Blocks(), order: stopping.OrderOf(e), forked: lists.Map(e.Arms, func(arm experiments.Arm) bool {
		forked, _ := e.Forks(arm.Name)
		return forked
	})}
}

// Sequential gives the next trials that the monitor's tests have a use for.
func (p Pager) Sequential(request PageRequest, monitor *stopping.Monitor) (Page, error) {
	if retries := monitor.Retries(); request.Retry && len(retries) > 0 {
		page, err := p.fill(request, func(trial Launch) (bool, error) { return slices.Contains(retries, trial.Position), nil })
		if err != nil || len(page.Trials) > 0 {
			return Page{Trials: page.Trials, Retries: true}, err
		}
	}
	page, err := p.fill(request, func(trial Launch) (bool, error) {
		return monitor.Wants(trial.Arm) && !monitor.Ended(trial.Position), nil
	})
	page.Scores = &monitor.Scoreboard
	return page, err
}

func (p Pager) fill(request PageRequest, due func(Launch) (bool, error)) (Page, error) {
	page := Page{Next: request.From}
	end := len(p.blocks)
	if request.Smoke {
		end = 1
	}
	for ; page.Next < end && len(page.Trials) < request.Size; page.Next++ {
		for _, id := range p.experiment.TrialsOf(p.blocks[page.Next]) {
			place := p.order.Position(id.Task, id.Arm, id.Attempt)
			trial := Launch{ID: id, Position: p.withOwnControl(place), Forked: p.forked[place.Arm]}
			isDue, err := due(trial)
			if err != nil {
				return page, err
			}
			if isDue {
				page.Trials = append(page.Trials, trial)
			}
		}
	}
	page.Last = page.Next == len(p.blocks)
	return page, nil
}

// withOwnControl makes a repeat of the control and the arms forked from it a block of
// their own, with the repeat as its control, so that those forks wait for the repeat.
func (p Pager) withOwnControl(place stopping.Position) stopping.Position {
	e := p.experiment
	if !e.Design.Fork {
		return place
	}
	switch arm := e.Arms[place.Arm]; {
	case e.IsControl(arm):
		place.Block, place.Arm = place.Block+place.Arm*len(p.blocks), stopping.Control
	case arm.Control != "":
		place.Block += slices.Index(e.ArmNames(), e.ControlOf(arm.Name)) * len(p.blocks)
	}
	return place
}
