package mining

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/experiments/fairness"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A longer list of tests to skip could pass the limit on the size of a task file.
const maxSkipped = 1000

// testRun is one run of a check.
type testRun struct {
	grading.Observation
	status map[string]testreport.Status // the worst of each name; empty if the run is broken
}

func (r testRun) passes(name string) bool {
	status, ran := r.status[name]
	return ran && status == testreport.Passed
}

// passed lists the tests that pass, in order.
func (r testRun) passed() []string { return lists.Filter(slices.Sorted(maps.Keys(r.status)), r.passes) }

func (r testRun) clean() bool {
	return r.Broken == "" && !slices.Contains(slices.Collect(maps.Values(r.status)), testreport.Failed)
}

// side runs checks on the files before a ticket, or after it.
type side struct {
	proof    *proof
	observer *grading.Observer
}

func (p *proof) side(ctx context.Context, index int, snapshot filetree.ID) (side, error) {
	observer, err := grading.NewObserver(ctx, p.host, p.work(index, snapshot))
	return side{p, observer}, err
}

func (s side) run(ctx context.Context, check *draft.Check) (testRun, error) {
	seen, err := s.observer.Run(ctx, tasks.Check{Run: check.Run, Report: check.Report, Timeout: s.proof.TestTime})
	if err == nil && seen.Killed {
		err = &dropped{why: "its tests were killed, perhaps for want of memory", output: seen.Output, cause: unready}
	}
	ran := testRun{Observation: seen, status: map[string]testreport.Status{}}
	for _, test := range seen.Tests {
		if seen.Broken == "" {
			ran.status[test.Name] = max(ran.status[test.Name], test.Status)
		}
	}
	return ran, err
}

// leaveOut stops counting the tests of a check's run on the solution for which keep does not hold.
func leaveOut(check *draft.Check, onSolution testRun, keep func(name string) bool) {
	for _, test := range onSolution.Tests {
		if test.Status != testreport.Skipped && !keep(test.Name) {
			check.Skip = append(check.Skip, test.Name)
		}
	}
	check.Skip = slices.Compact(slices.Sorted(slices.Values(check.Skip)))
}

// changedTests is a check of the tests that a commit changes, with its first run on each side.
type changedTests struct {
	check         *draft.Check
	before, after testRun
	toPass        []string // fail before, and pass after
}

// keepOnly stops counting the tests for which keep does not hold.
func (c *changedTests) keepOnly(keep func(name string) bool) {
	leaveOut(c.check, c.after, keep)
	c.toPass = lists.Filter(c.toPass, keep)
}

// proveTicket runs a ticket's tests before and after its solution. The cheapest reasons to drop it are tried first.
func (p *proof) proveTicket(ctx context.Context, index int) (description draft.Description, err error) {
	before, err := p.side(ctx, index, p.snapshots[index])
	if err != nil {
		return description, err
	}
	defer before.observer.Close()
	var changed []*changedTests
	ticket := p.draft.Tickets[index]
	for n := range ticket.Checks {
		if c := (&changedTests{check: &ticket.Checks[n]}); !c.check.Others {
			if c.before, err = before.run(ctx, c.check); err != nil {
				return description, err
			}
			changed = append(changed, c)
		}
	}
	if !slices.ContainsFunc(changed, func(c *changedTests) bool { return !c.before.clean() }) {
		return description, drop("its tests pass without its code")
	}
	after, err := p.side(ctx, index, p.snapshots[index+1])
	if err != nil {
		return description, err
	}
	defer after.observer.Close()
	if err := p.keepContracts(ctx, index, after); err != nil {
		return description, err
	}
	if description, err = p.draft.Describe(ctx, index, p.Lab.Files, p.task.Workspace); err != nil {
		return description, err
	}
	if err := p.findToPass(ctx, changed, after); err != nil {
		return description, err
	}
	for _, c := range changed {
		tied := description.Change.TiedToInternals(lists.Map(c.after.passed(), titleOf))
		c.keepOnly(func(name string) bool { return !slices.Contains(tied, titleOf(name)) })
	}
	if nothingToPass(changed) {
		return description, drop("its tests need the new signature of a private function")
	}
	if err := p.leaveOutPrivate(ctx, index, changed, description.PrivateNames()); err != nil {
		return description, err
	}
	if err := leaveOutUnsteady(ctx, changed, before, after); err != nil {
		return description, err
	}
	for _, c := range changed {
		if len(c.check.Skip) > maxSkipped {
			return description, drop("%d of its tests cannot count", len(c.check.Skip))
		}
		p.toPass += len(c.toPass)
		description.Failures = append(description.Failures, failures(c.before, c.toPass)...)
		description.Skipped = append(description.Skipped, lists.Map(c.check.Skip, titleOf)...)
	}
	return description, p.proveOthers(ctx, ticket, before, after)
}

func nothingToPass(changed []*changedTests) bool {
	return !slices.ContainsFunc(changed, func(c *changedTests) bool { return len(c.toPass) > 0 })
}

func (p *proof) findToPass(ctx context.Context, changed []*changedTests, after side) (err error) {
	for _, c := range changed {
		if c.after, err = after.run(ctx, c.check); err != nil {
			return err
		}
		if len(c.after.passed()) == 0 {
			return &dropped{why: "its tests do not pass on its own code: " + gistOfRun(c.after), output: c.after.Output, cause: testsBroken}
		}
		p.reported[c.check.Name] = c.after.Tests
		c.toPass = slices.DeleteFunc(c.after.passed(), c.before.passes)
		c.keepOnly(c.after.passes)
	}
	if nothingToPass(changed) {
		return drop("no test that fails before it passes after it")
	}
	return nil
}

// leaveOutPrivate finds the tests that need the solution's private names, by running them on a solution with other names.
func (p *proof) leaveOutPrivate(ctx context.Context, index int, changed []*changedTests, names []fairness.Need) error {
	if len(names) == 0 {
		return nil
	}
	renamed, err := grading.SolveWith(ctx, p.host, p.work(index, ""), func(patch string) string {
		for _, name := range names {
			patch = name.Without(patch)
		}
		return patch
	})
	if errors.Is(err, agent.ErrDoesNotApply) {
		return drop("its tests mention the private %s", namesOf(names))
	}
	if err != nil {
		return err
	}
	other, err := p.side(ctx, index, renamed)
	if err != nil {
		return err
	}
	defer other.observer.Close()
	for _, c := range changed {
		ran, err := other.run(ctx, c.check)
		if err != nil {
			return err
		}
		c.keepOnly(ran.passes)
	}
	if nothingToPass(changed) || slices.ContainsFunc(changed, (*changedTests).countsNone) {
		return drop("its tests need the private %s", namesOf(names))
	}
	return nil
}

func (c *changedTests) countsNone() bool {
	return !slices.ContainsFunc(c.after.passed(), func(name string) bool { return !slices.Contains(c.check.Skip, name) })
}

func namesOf(names []fairness.Need) string {
	if len(names) == 1 {
		return "name " + names[0].Text
	}
	return "names " + strings.Join(lists.Map(names, func(name fairness.Need) string { return name.Text }), ", ")
}

// leaveOutUnsteady runs each side a second time.
func leaveOutUnsteady(ctx context.Context, changed []*changedTests, before, after side) error {
	for _, c := range changed {
		again, err := after.run(ctx, c.check)
		if err != nil {
			return err
		}
		if again.TimedOut {
			return &dropped{why: "its tests ran out of time once", cause: unready}
		}
		// A test whose name changes could not be skipped by name.
		if !slices.Equal(slices.Sorted(maps.Keys(again.status)), slices.Sorted(maps.Keys(c.after.status))) {
			return drop("two runs on its code report different tests")
		}
		c.keepOnly(again.passes)
		if again, err = before.run(ctx, c.check); err != nil {
			return err
		}
		if c.before.TimedOut || again.TimedOut { // with the usual limit, doing nothing might pass
			c.check.Timeout = before.proof.TestTime
		}
		c.keepOnly(func(name string) bool { return again.passes(name) == c.before.passes(name) })
	}
	if nothingToPass(changed) || slices.ContainsFunc(changed, (*changedTests).countsNone) {
		return drop("its tests both pass and fail on the same code")
	}
	return nil
}

// proveOthers counts those of the project's other tests that pass on both sides. If it cannot, the task goes without them.
func (p *proof) proveOthers(ctx context.Context, ticket *draft.Ticket, before, after side) error {
	var usable []draft.Check
	for _, check := range ticket.Checks {
		if !check.Others {
			usable = append(usable, check)
			continue
		}
		onSolution, err := after.run(ctx, &check)
		if err != nil {
			return err
		}
		passed := onSolution.passed()
		if len(passed) == 0 {
			p.slowSuite.CompareAndSwap(false, onSolution.TimedOut)
			p.notes = append(p.notes, "without the other tests: "+gistOfRun(onSolution))
			continue
		}
		atStart, err := before.run(ctx, &check)
		if err != nil {
			return err
		}
		if atStart.TimedOut {
			p.notes = append(p.notes, "without the other tests: "+gistOfRun(atStart))
			continue
		}
		if failing := len(passed) - len(lists.Filter(passed, atStart.passes)); 2*failing > len(passed) {
			return drop("its starting files are broken: %d of %d other tests fail there", failing, len(passed))
		}
		if atStart.Broken == "" && len(atStart.status) == len(onSolution.status) &&
			slices.ContainsFunc(passed, func(name string) bool { _, ran := atStart.status[name]; return !ran }) {
			p.notes = append(p.notes, "without the other tests, whose names change between runs")
			continue
		}
		leaveOut(&check, onSolution, func(name string) bool { return onSolution.passes(name) && atStart.passes(name) })
		if len(check.Skip) > maxSkipped {
			p.notes = append(p.notes, fmt.Sprintf("without the other tests, of which %d fail here", len(check.Skip)))
			continue
		}
		p.reported[check.Name], usable = onSolution.Tests, append(usable, check)
	}
	ticket.Checks = usable
	return nil
}

// keepContracts runs the checks of earlier tickets on this one's solution. One that it breaks ends with the ticket before.
func (p *proof) keepContracts(ctx context.Context, index int, after side) error {
	for _, earlier := range p.draft.Tickets[:index] {
		for n := range earlier.Checks {
			check := &earlier.Checks[n]
			if check.Until > 0 {
				continue
			}
			ran, err := after.run(ctx, check)
			if err != nil {
				return err
			}

			broken := slices.ContainsFunc(p.reported[check.Name], func(test testreport.Test) bool {
				return test.Status == testreport.Passed && !ran.passes(test.Name) && !slices.Contains(check.Skip, test.Name)
			})
			if broken {
				check.Until = index
				p.notes = append(p.notes, fmt.Sprintf("%s ends with ticket %d", check.Name, index))
			}
		}
	}
	return nil
}
