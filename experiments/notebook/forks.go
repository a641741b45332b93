package notebook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Fork says how much of a trial is a copy of another's: every ticket before
// Ticket, and that one up to the point.
type Fork struct {
	Ticket int `json:"ticket"`
	transcript.Shared
	Cost *float64 `json:"cost_usd"` // of all that is shared; nil when unknown
}

// ForkAt describes a trial's fork, given the transcript of its last shared ticket and the
// tickets before that. It is nil if the ticket shares nothing.
func ForkAt(earlier []Ticket, t *transcript.Transcript) *Fork {
	if t.Shared == nil {
		return nil
	}
	var cost Spend
	for _, ticket := range earlier {
		cost.Add(ticket.Cost)
	}
	cost.Add(t.Inherited())
	return &Fork{Ticket: len(earlier) + 1, Shared: *t.Shared, Cost: cost.known()}
}

// Fork says what the trial shares with another, or nil if nothing.
func (s *Slot) Fork() (*Fork, error) {
	graded, err := s.Tickets()
	if err != nil {
		return nil, err
	}
	return s.ForkAfter(graded)
}

// ForkAfter is Fork for a caller that has the graded tickets.
func (s *Slot) ForkAfter(graded []Ticket) (*Fork, error) {
	var latest *Fork
	for _, ticket := range graded {
		if ticket.Fork == nil {
			return latest, nil
		}
		latest = ticket.Fork
	}
	open, err := s.transcriptsAfter(len(graded))
	for _, t := range open {
		if fork := ForkAt(graded, t); fork != nil {
			latest, graded = fork, append(graded[:len(graded):len(graded)], Ticket{Measures: t.Measures()})
		}
	}
	return latest, err
}

// Inherited is the cost of what is shared. It is nil if that is unknown, or there is no fork.
func (f *Fork) Inherited() *float64 {
	if f == nil {
		return nil
	}
	return f.Cost
}

// Control is the trial of the same block that this one is compared with.
func (s *Slot) Control() (*Slot, error) {
	id := s.ID
	id.Arm = s.experiment.Plan.Experiment.ControlOf(id.Arm)
	return s.experiment.Slot(id)
}

// WhatIf asks for continuations of a stored trial.
type WhatIf struct {
	Ticket   int                    // 0 for the last one worked
	Turn     int                    // 0 for the ticket's start
	From     experiments.Experiment // has the arm and the budget
	Arm      string
	Attempts int
	// Command gives the command line for the same request at another point, for an error to suggest.
	Command func(ticket, turn int) string
}

// Branch derives the experiment whose trials are the continuations. The same
// question gives the same name, so asking again resumes it.
func (s *Slot) Branch(ask WhatIf) (derived experiments.Experiment, err error) {
	arm, found := ask.From.Arm(ask.Arm)
	if !found {
		return derived, badinput.Errorf("%s has no arm %q; %s\nFor a new arm, write it in an experiment file and name that with --file",
			ask.From.Name, ask.Arm, configfile.Suggest(ask.Arm, ask.From.ArmNames()))
	}
	if arm.Side != "" && ask.Arm == s.ID.Arm {
		arm = s.Arm
	} else if arm.Side != "" {
		return derived, badinput.Errorf("%s has other changes in each block; name one change with --arm, or %s for none", ask.Arm, experiments.NoChanges)
	}
	if ask.Ticket, err = s.ticketToFork(ask.Ticket); err != nil {
		return derived, err
	}
	if ask.Turn > 0 {
		if err := cmp.Or(s.checkTakesEffect(ask, arm), s.checkSnapshot(ask)); err != nil {
			return derived, err
		}
	}
	stored, task := s.experiment.Plan.Experiment, s.Task
	branch := experiments.Branch{Trial: s.ID.String(), Revision: s.experiment.Plan.Revision, Ticket: ask.Ticket, Turn: ask.Turn}
	question := digest.Of([]string{s.Key, s.grading, branch.String(), arm.Name, arm.Digest()})
	task.Attempts = ask.Attempts
	sandbox := stored.Sandbox
	sandbox.Hidden = slices.Concat(sandbox.Hidden, lists.Filter(ask.From.Sandbox.Hidden, func(path string) bool { return !slices.Contains(sandbox.Hidden, path) }))
	return experiments.Experiment{
		Name: fmt.Sprintf("%.40s-fork-%.8s", stored.Name, question), Branch: &branch,
		Seed: stored.Seed, Concurrency: ask.From.Concurrency, Budget: ask.From.Budget, Sandbox: sandbox, Flags: stored.Flags,
		Design:  experiments.Design{Kind: experiments.Fixed, Effect: stored.Design.Effect, Pass: stored.Design.Pass},
		Control: arm.Name, Arms: []experiments.Arm{arm}, Tasks: []tasks.Task{task},
	}, nil
}

func (s *Slot) ticketToFork(asked int) (int, error) {
	if branch := s.experiment.Plan.Experiment.Branch; branch != nil {
		return 0, badinput.Errorf("%s is itself a hand-picked fork; fork its original, %s", s.ID, branch.Trial)
	}
	record, err := s.Record()
	if err != nil {
		return 0, err
	}
	if record == nil || record.Score == nil {
		return 0, badinput.Errorf("%s has no score yet; `nightlab resume %s` finishes it", s.ID, s.ID.Experiment)
	}
	last := cmp.Or(record.FailedTicket, len(record.Tickets))
	if asked > last {
		return 0, badinput.Errorf("%s never reached ticket %d; its last was ticket %d", s.ID, asked, last)
	}
	return cmp.Or(asked, last), nil
}

// checkTakesEffect refuses an arm whose change is made only when a conversation begins.
func (s *Slot) checkTakesEffect(ask WhatIf, arm experiments.Arm) error {
	if agent := s.Arm.At(ask.Ticket).Agent; agent.Outside() {
		return badinput.Errorf("%s cannot be forked at a turn: %s.\nStart the ticket again:\n  %s", s.ID, agent.WhyNoFork(), ask.Command(ask.Ticket, 0))
	}
	keys := lists.Filter(arm.At(ask.Ticket).DifferingKeys(s.Arm.At(ask.Ticket)), func(key string) bool {
		return slices.Contains([]string{"agent", "prompt", "instructions", "notes", "docs", "skills", "files"}, key)
	})
	if len(keys) == 0 {
		return nil
	}
	return badinput.Errorf("arm %s differs from %s in %s, which cannot reach a conversation that has begun.\n"+
		"Say it with a rule, such as {when: turn >= %d, say: ...}, or start the ticket again:\n  %s",
		arm.Name, s.Arm.Name, strings.Join(keys, " and "), ask.Turn, ask.Command(ask.Ticket, 0))
}

// checkSnapshot refuses a turn whose workspace was not kept, and suggests the nearest earlier and later turns that were.
func (s *Slot) checkSnapshot(ask WhatIf) error {
	points, err := s.Points(ask.Ticket)
	if err != nil {
		return err
	}
	if ask.Turn > len(points) {
		return badinput.Errorf("ticket %d of %s has no turn %d to go on from; it completed %d, and --at-ticket names another ticket", ask.Ticket, s.ID, ask.Turn, len(points))
	}
	exact := lists.Filter(points, func(point transcript.Point) bool { return point.Snapshot != "" })
	i, found := slices.BinarySearchFunc(exact, ask.Turn, func(point transcript.Point, turn int) int { return point.Turn - turn })
	if found {
		return nil
	}
	offers := []string{ask.Command(ask.Ticket, 0)}
	if i > 0 {
		offers[0] = ask.Command(ask.Ticket, exact[i-1].Turn)
	}
	if i < len(exact) {
		offers = append(offers, ask.Command(ask.Ticket, exact[i].Turn))
	} else if _, err := s.ticketToFork(ask.Ticket + 1); err == nil {
		offers = append(offers, ask.Command(ask.Ticket+1, 0))
	}
	return badinput.Errorf("the workspace after turn %d of ticket %d cannot be reproduced exactly: no snapshot was stored there, "+
		"and commands ran since the one before.\nThe nearest that can be:\n  %s\n"+
		"With `snapshots: every_edit` in the experiment file, new trials can be forked at any turn",
		ask.Turn, ask.Ticket, strings.Join(offers, "\n  "))
}

// Original finds the trial that an experiment of hand-picked forks continues from, as it was graded then.
func (e *Experiment) Original() (*Slot, error) {
	branch := e.Plan.Experiment.Branch
	id, err := parseTrialID(branch.Trial)
	if err != nil {
		return nil, err
	}
	plan, found, err := store.Read[Plan](e.Lab.ctx, e.Lab.plans(id.Experiment).Path(branch.Revision))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, badinput.Errorf("%s goes on from %s, which the lab no longer holds", e.Name(), id)
	}
	return e.Lab.withPlan(plan).Slot(id)
}

// withoutHandPicked leaves out the experiments that hold hand-picked forks.
func (l *Lab) withoutHandPicked(names []string) ([]string, error) {
	var kept []string
	for _, name := range names {
		plan, _, err := store.Read[Plan](l.ctx, l.plans(name).Path(1))
		if err != nil {
			return nil, err
		}
		if plan.Experiment.Branch == nil {
			kept = append(kept, name)
		}
	}
	return kept, nil
}
