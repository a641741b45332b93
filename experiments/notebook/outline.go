package notebook

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// outline is what can be known of an experiment without reading its trials.
type outline struct {
	name    string
	plans   []outlinePlan
	sides   map[string]side // by arm
	summary importSummary
	batches int

	// scoredTasks gives, by arm, the tasks with a score. It is nil if every planned task has one.
	scoredTasks func() (map[string]map[string]bool, error)
}

// outlinePlan leaves out the tasks' contents, which are most of a plan.
type outlinePlan struct {
	Recorded   time.Time     `json:"recorded"`
	Experiment outlineDesign `json:"experiment"`
}

type outlineDesign struct {
	Imported bool                `json:"imported"`
	Control  string              `json:"control"`
	Arms     []experiments.Arm   `json:"arms"`
	Tasks    []outlineTask       `json:"tasks"`
	Branch   *experiments.Branch `json:"branch"`
}

type outlineTask struct {
	Name string `json:"name"`
}

func (d outlineDesign) has(arm string) bool {
	return slices.ContainsFunc(d.Arms, func(a experiments.Arm) bool { return a.Name == arm })
}

func (o *outline) latest() outlineDesign { return o.plans[len(o.plans)-1].Experiment }
func (o *outline) imported() bool        { return o.latest().Imported }

// unlessDamaged keeps one experiment that cannot be read from hiding the others.
func unlessDamaged(err error) error {
	if errors.Is(err, bucket.ErrUnreachable) {
		return err
	}
	return nil
}

// outlines reads those of all other experiments, apart from hand-picked forks.
func (l *Lab) outlines(but string) ([]*outline, error) {
	names, err := l.Names()
	type attempt struct {
		*outline
		err error
	}
	var all []*outline
	for _, read := range parallel.Map(lists.Filter(names, func(name string) bool { return name != but }), func(name string) attempt {
		o, err := l.outline(name)
		return attempt{o, err}
	}) {
		if read.err == nil && len(read.plans) > 0 && read.latest().Branch == nil {
			all = append(all, read.outline)
		}
		err = errors.Join(err, unlessDamaged(read.err))
	}
	return all, err
}

func (l *Lab) outline(name string) (o *outline, err error) {
	o = &outline{name: name}
	for {
		text, found, err := readBytes(l.plans(name).path(len(o.plans) + 1))
		if err != nil {
			return nil, err
		}
		if !found {
			break
		}
		var plan outlinePlan
		if err := json.Unmarshal(text, &plan, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false)); err != nil {
			return nil, err
		}
		o.plans = append(o.plans, plan)
	}
	if len(o.plans) == 0 {
		return o, nil
	}
	return o, l.complete(o)
}

// outline takes the experiment's plans from memory, since the latest may be a draft. It names no tasks.
func (e *Experiment) outline(plans []Plan) (*outline, error) {
	o := &outline{name: e.Name(), plans: lists.Map(plans, func(plan Plan) outlinePlan {
		planned := plan.Experiment
		return outlinePlan{plan.Recorded, outlineDesign{Imported: planned.Imported, Control: planned.Control, Arms: planned.Arms}}
	})}
	return o, e.Lab.complete(o)
}

// complete adds what follows from the plans.
func (l *Lab) complete(o *outline) (err error) {
	if o.imported() {
		var header batchHeader
		header, o.batches, err = l.lastHeader(o.name)
		o.summary = header.Summary
	}
	o.sides = map[string]side{}
	for _, arm := range o.latest().Arms {
		if known := o.summary.Arms[arm.Name]; o.imported() {
			o.sides[arm.Name] = side{name: arm.Name, digest: known.Settings, scripted: known.Scripted, imported: true}
		} else {
			o.sides[arm.Name] = side{name: arm.Name, digest: arm.Digest(), scripted: arm.Model.API == experiments.Scripted}
		}
	}
	o.scoredTasks = sync.OnceValues(func() (map[string]map[string]bool, error) { return l.scoredTasks(o) })
	return err
}

func (l *Lab) scoredTasks(o *outline) (map[string]map[string]bool, error) {
	status, _, err := read[Status](l.statusPath(o.name))
	if err != nil || status.State == Finished && status.Revision == len(o.plans) && status.Invalid == 0 {
		return nil, err
	}
	experiment, err := l.Experiment(o.name)
	if err != nil {
		return nil, err
	}
	keys, err := experiment.ScoredKeys()
	scored := map[string]map[string]bool{}
	for arm := range o.sides {
		scored[arm] = map[string]bool{}
		for key := range keys { // TASK.ARM.ATTEMPT.HASH
			if i := strings.LastIndex(key, "."+arm+"."); i > 0 && experiment.tasks[key[:i]].digest != "" {
				scored[arm][key[:i]] = true
			}
		}
	}
	return scored, err
}
