package activities

import (
	"maps"
	"sync"
	"time"

	"github.com/moby/locker"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/armdocs"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// run is what a worker keeps of one run between activities.
type run struct {
	*Activities
	id         Run
	experiment *notebook.Experiment
	pager      Pager
	runner     func() (*trial.Runner, error) // made on first use, since reading the notebook needs no sandbox
	allowance  allowance

	checking *locker.Locker
	checked  sync.Map // the keys of checking that have passed on this worker
}

// forgetAfter is how long a run that no activity uses stays in memory.
const forgetAfter = time.Hour

type cachedRun struct {
	users    int // guarded by Activities.mu, as is lastUsed
	lastUsed time.Time

	reading sync.Mutex // a slow bucket holds up only this run
	run     *run
}

// withRun calls use with the run, which it reads from the lab if need be.
func (a *Activities) withRun(id Run, use func(*run) error) error {
	cached := a.countUser(id, 1)
	defer a.countUser(id, -1)
	cached.reading.Lock()
	var err error
	if cached.run == nil {
		cached.run, err = a.readRun(id)
	}
	r := cached.run
	cached.reading.Unlock()
	if err != nil {
		return err
	}
	return use(r)
}

func (a *Activities) countUser(id Run, change int) *cachedRun {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.runs, func(_ Run, c *cachedRun) bool { return c.users == 0 && time.Since(c.lastUsed) > forgetAfter })
	if a.runs[id] == nil {
		a.runs[id] = new(cachedRun)
	}
	cached := a.runs[id]
	cached.users, cached.lastUsed = cached.users+change, time.Now()
	return cached
}

func (a *Activities) readRun(id Run) (*run, error) {
	experiment, err := a.Open(id.Experiment)
	if err != nil {
		return nil, err
	}
	r := &run{Activities: a, id: id, experiment: experiment, pager: NewPager(experiment.Plan.Experiment), checking: locker.New()}
	r.runner = sync.OnceValues(r.newRunner)
	return r, nil
}

func (r *run) newRunner() (*trial.Runner, error) {
	host, err := r.host()
	if err != nil {
		return nil, err
	}
	docs := armdocs.New(host, r.Gateway, r.experiment.Plan.Experiment.Sandbox)
	return &trial.Runner{Host: host, Gateway: r.Gateway, Docs: docs, OnRecord: r.recorded}, nil
}

func (r *run) host() (*environment.Host, error) {
	if r.Checked != nil {
		return r.Checked, nil
	}
	planned := r.experiment.Plan.Experiment
	// A sandbox would start without the folder, and the lack would pass for the agent's failure.
	for _, dir := range planned.Sandbox.ReadOnly {
		if !hostpath.IsDir(dir) {
			return nil, badinput.Errorf("there is no folder %s, which sandbox.read_only names; every worker needs it at that path", dir)
		}
	}
	host, err := environment.NewHost(r.experiment.Lab, planned, func(notice string) {
		r.Log.Info("notice", zap.String("experiment", planned.Name), zap.String("text", notice))
	})
	if err != nil {
		return nil, badinput.Errorf("%w", err)
	}
	host.Exclusive = &r.exclusive
	return host, nil
}

func (r *run) recorded(result notebook.Trial) {
	r.Metrics.recorded.WithLabelValues(string(result.Outcome)).Inc()
	r.Log.Info("trial recorded", zap.String("trial", result.ID), zap.String("outcome", string(result.Outcome)), zap.Float64p("score", result.Score))
}
