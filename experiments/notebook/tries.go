package notebook

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// minTasks equals analysis.BroadTasks, which this package may not import. A comparison on fewer is only a pilot.
const minTasks = 3

// Tries finds the experiments that compared the same two arms. It reads the lab's plans and claims once.
type Tries struct {
	outlines func() ([]*outline, error)
	claims   func() ([]Claim, error)
}

// Tries is for reading the results of many experiments.
func (l *Lab) Tries() Tries { return l.triesBesides("") }

func (l *Lab) triesBesides(name string) Tries {
	return Tries{sync.OnceValues(func() ([]*outline, error) { return l.outlines(name) }), sync.OnceValues(l.Claims)}
}

// LeanResults is Experiment.LeanResults, without reading the other experiments again.
func (t Tries) LeanResults(e *Experiment) (Results, error) { return t.results(e, lean) }

func (t Tries) results(e *Experiment, into decoding) (Results, error) {
	results, err := e.results(into)
	if err == nil && e.Plan.Experiment.Branch == nil {
		results.Earlier, err = t.earlier(e, results.Protocol.plans)
	}
	return results, err
}

// comparedArm is one arm of a comparison. An imported arm has a digest only if its source recorded its settings.
type comparedArm struct {
	name, digest       string
	scripted, imported bool
}

func (a comparedArm) matches(c ClaimArm) bool {
	if a.imported || c.Digest == "" {
		return a.name == c.Name
	}
	return a.digest == c.Digest
}

// try is one experiment's comparison of an arm with its control.
type try struct {
	*outline
	arm, control comparedArm
}

func (o *outline) tries() (all []try) {
	latest := o.latest().experiment()
	for _, arm := range latest.Settings() {
		if !latest.IsControl(arm) && arm.Repeats == "" {
			all = append(all, try{o, o.arms[arm.Name], o.arms[latest.FileControl(arm)]})
		}
	}
	return all
}

func (t try) reversed() try { return try{t.outline, t.control, t.arm} }

// began is when a plan first had both arms.
func (t try) began() time.Time {
	return t.plans[slices.IndexFunc(t.plans, func(p outlinePlan) bool { return p.Experiment.has(t.arm.name) && p.Experiment.has(t.control.name) })].Recorded
}

func (t Tries) earlier(e *Experiment, plans []Plan) (map[string][]string, error) {
	own, err := e.outline(plans)
	if err != nil {
		return nil, err
	}
	claims, err := t.claims()
	if err := unlessDamaged(err); err != nil || len(claims) == 0 && own.hasOnlyNames() {
		return nil, err
	}
	others, err := t.outlines()
	if err != nil {
		return nil, err
	}
	earlier, tries := map[string][]string{}, own.tries()
	for _, other := range others {
		if other.name == own.name || other.isCopy() || own.isCopyOf(other) {
			continue
		}
		theirs := other.tries()
		for _, one := range tries {
			i := slices.IndexFunc(theirs, func(old try) bool {
				return (one.repeats(old, claims) || one.repeats(old.reversed(), claims)) && old.began().Before(one.began())
			})
			if i < 0 {
				continue
			}
			enough, err := theirs[i].hasEnoughTasks()
			if err := unlessDamaged(err); err != nil {
				return nil, err
			}
			if enough {
				earlier[one.arm.name] = append(earlier[one.arm.name], other.name)
			}
		}
	}
	return earlier, nil
}

// hasOnlyNames is true of an import with no arm digests and no shared trials. Only a claim can link it to another experiment.
func (o *outline) hasOnlyNames() bool {
	for _, a := range o.arms {
		if a.digest != "" {
			return false
		}
	}
	return len(o.summary.Shared) == 0
}

// isCopy is true of an import that added nothing to the lab.
func (o *outline) isCopy() bool {
	return o.batches == 1 && slices.ContainsFunc(o.summary.Shared, func(s Shared) bool { return s.Identical })
}

// isCopyOf is false if the original was ever amended or added to, since importing it under a new name must not hide that.
func (o *outline) isCopyOf(original *outline) bool {
	return len(original.plans) == 1 && original.batches <= 1 &&
		slices.ContainsFunc(o.summary.Shared, func(s Shared) bool { return s.Identical && s.Experiment == original.name })
}

// repeats reports whether the two compare the same arms, the same way round.
// Unrelated tables often share their arms' names, so names alone never show that.
func (t try) repeats(old try, claims []Claim) bool {
	sameNames := t.arm.name == old.arm.name && t.control.name == old.control.name
	switch {
	case t.arm.scripted != old.arm.scripted || t.control.scripted != old.control.scripted:
		return false
	case t.arm.digest != "" && t.control.digest != "" && t.arm.digest == old.arm.digest && t.control.digest == old.control.digest:
		return sameNames || t.arm.digest != t.control.digest // only their names tell two identical arms apart
	case !t.arm.imported && !old.arm.imported:
		return false
	case sameNames && t.sharesTrials(old):
		return true
	}
	return slices.ContainsFunc(claims, func(c Claim) bool {
		return t.matches(c) && old.matches(c) || t.reversed().matches(c) && old.reversed().matches(c)
	})
}

func (t try) matches(c Claim) bool { return t.arm.matches(c.Arm) && t.control.matches(c.Control) }

func (t try) sharesTrials(other try) bool {
	return slices.ContainsFunc(t.summary.Shared, func(s Shared) bool {
		return s.Experiment == other.name && slices.Contains(s.Arms, t.arm.name) && slices.Contains(s.Arms, t.control.name)
	})
}

// hasEnoughTasks reports whether both arms have scores on enough tasks for a finding.
func (t try) hasEnoughTasks() (bool, error) {
	tasks := len(t.latest().Tasks)
	if t.summary.Arms != nil {
		tasks = min(t.summary.Arms[t.arm.name].Tasks, t.summary.Arms[t.control.name].Tasks)
	}
	if t.imported() || tasks < minTasks {
		return tasks >= minTasks, nil
	}
	scored, err := t.scoredTasks()
	shared := 0
	for task := range scored[t.arm.name] {
		if scored[t.control.name][task] {
			shared++
		}
	}
	return shared >= minTasks, err
}

// outline is what can be known of an experiment without reading its trials.
type outline struct {
	name    string
	plans   []outlinePlan
	arms    map[string]comparedArm // by arm
	summary importSummary
	batches int

	// scoredTasks gives, by arm, the tasks with a score.
	scoredTasks func() (map[string]map[string]bool, error)
}

// outlinePlan leaves out the tasks' contents, which are most of a plan.
type outlinePlan struct {
	Recorded   time.Time     `json:"recorded"`
	Experiment outlineDesign `json:"experiment"`
}

type outlineDesign struct {
	Imported bool                 `json:"imported"`
	Control  string               `json:"control"`
	Arms     []experiments.Arm    `json:"arms"`
	Changes  *experiments.Changes `json:"changes"`
	Tasks    []outlineTask        `json:"tasks"`
	Branch   *experiments.Branch  `json:"branch"`
}

type outlineTask struct {
	Name string `json:"name"`
}

func (d outlineDesign) experiment() experiments.Experiment {
	return experiments.Experiment{Control: d.Control, Arms: d.Arms, Changes: d.Changes}
}

func (d outlineDesign) has(arm string) bool {
	_, found := d.experiment().Arm(arm)
	return found
}

func (o *outline) latest() outlineDesign { return o.plans[len(o.plans)-1].Experiment }
func (o *outline) imported() bool        { return o.latest().Imported }

// unlessDamaged drops every error but an outage, so that one damaged experiment does not hide the others.
func unlessDamaged(err error) error {
	if errors.Is(err, bucket.ErrUnreachable) {
		return err
	}
	return nil
}

// outlines reads the outlines of all other experiments, apart from hand-picked forks.
func (l *Lab) outlines(except string) ([]*outline, error) {
	names, err := l.Names()
	type attempt struct {
		*outline
		err error
	}
	var all []*outline
	for _, read := range parallel.Map(lists.Filter(names, func(name string) bool { return name != except }), func(name string) attempt {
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
		text, found, err := l.plans(name).Path(len(o.plans) + 1).Bytes(l.ctx)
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
		return outlinePlan{plan.Recorded, outlineDesign{Imported: planned.Imported, Control: planned.Control, Arms: planned.Arms, Changes: planned.Changes}}
	})}
	return o, e.Lab.complete(o)
}

// complete adds what follows from the plans.
func (l *Lab) complete(o *outline) (err error) {
	if o.imported() {
		var headers []batchHeader
		headers, err = l.readBatches(o.name, func(batchHeader, *jsontext.Decoder) error { return nil })
		if o.batches = len(headers); o.batches > 0 {
			o.summary = headers[o.batches-1].Summary
		}
	}
	o.arms = map[string]comparedArm{}
	for _, arm := range o.latest().experiment().Settings() {
		if known := o.summary.Arms[arm.Name]; o.imported() {
			o.arms[arm.Name] = comparedArm{name: arm.Name, digest: known.Settings, scripted: known.Scripted, imported: true}
		} else {
			o.arms[arm.Name] = comparedArm{name: arm.Name, digest: arm.Digest(), scripted: arm.Model.API == experiments.Scripted}
		}
	}
	o.scoredTasks = sync.OnceValues(func() (map[string]map[string]bool, error) { return l.scoredTasks(o) })
	return err
}

func (l *Lab) scoredTasks(o *outline) (map[string]map[string]bool, error) {
	experiment, err := l.Experiment(o.name)
	if err != nil {
		return nil, err
	}
	keys, err := experiment.ScoredKeys()
	scored := map[string]map[string]bool{}
	for arm := range o.arms {
		scored[arm] = map[string]bool{}
		side := arm
		if o.latest().Changes != nil { // every block tests every change
			side = experiments.Drawn
		}
		for key := range keys { // TASK.ARM.ATTEMPT.HASH
			if i := strings.LastIndex(key, "."+side+"."); i > 0 && experiment.tasks[key[:i]].digest != "" {
				scored[arm][key[:i]] = true
			}
		}
	}
	return scored, err
}

// EachOverlapping visits every other experiment that has the name of an arm and of a task in common
// with planned, and so may hold copies of its trials. It skips any that is damaged.
func (l *Lab) EachOverlapping(planned experiments.Experiment, visit func(*Experiment, []Trial)) error {
	others, err := l.outlines(planned.Name)
	for _, other := range lists.Filter(others, func(o *outline) bool { return o.overlaps(planned) }) {
		var trials []Trial
		experiment, err := l.Experiment(other.name)
		if err == nil {
			trials, err = experiment.Trials()
		}
		if err == nil {
			visit(experiment, trials)
		} else if err := unlessDamaged(err); err != nil {
			return err
		}
	}
	return err
}

func (o *outline) overlaps(planned experiments.Experiment) bool {
	latest := o.latest()
	tasks := lists.GroupBy(latest.Tasks, func(t outlineTask) string { return t.Name })
	return slices.ContainsFunc(planned.ArmNames(), latest.has) && slices.ContainsFunc(planned.TaskNames(), func(name string) bool { return tasks[name] != nil })
}
