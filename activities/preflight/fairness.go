package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/fairness"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// fairness compares the tickets with their solutions and checks. Unlike a proof it depends on the prompts, so it is not remembered.
func (e *taskInspection) fairness(ctx context.Context) (findings []Finding, err error) {
	solved := e.task.Solved()
	if e.depth < full || solved == 0 {
		return nil, nil
	}
	before := e.origin.Prepared
	for number := 1; number <= solved; number++ {
		after, _, err := grading.Simulate(ctx, e.host, grading.Work{Task: e.task, Ticket: number, Origin: e.origin, Snapshot: before}, true)
		if errors.Is(err, agent.ErrDoesNotApply) || errors.As(err, new(*grading.NoVerdict)) {
			return findings, nil // the proof has reported it
		}
		if err != nil {
			return nil, err
		}
		solution, err := e.changedFiles(before, after)
		if err != nil {
			return nil, err
		}
		if held := fairness.Read(solution, nil).HeldBy(e.task.Tickets[number-1].Prompt); len(held) > 0 {
			findings = append(findings, Finding{
				Status: Warn, Kind: GivenAway, Path: ticketPath(number), Output: shortened(strings.Join(held, "\n")),
				Message: fmt.Sprintf("ticket %d holds these lines of its solution", number), Fix: "say what is wanted, and not how it is done",
			})
		}
		before = after
	}
	unknown, err := e.untold(ctx, before)
	if len(unknown) > 0 {
		findings = append(findings, Finding{
			Status: Warn, Kind: Unfair, Path: ticketPath(solved),
			Message: "the checks need what no ticket tells the agent: " + strings.Join(unknown, ", "),
			Fix:     "put that in the ticket, or skip the tests that need it",
		})
	}
	return findings, err
}

// untold describes a few of the things that the checks need, and that neither the starting files nor the tickets hold.
func (e *taskInspection) untold(ctx context.Context, solvedFiles filetree.ID) (unknown []string, err error) {
	solution, err := e.changedFiles(e.origin.Prepared, solvedFiles)
	if err != nil {
		return nil, err
	}
	tests, err := e.testFiles(ctx)
	if err != nil {
		return nil, err
	}
	start, err := workspace.FilesOf(e.Lab.Files, e.origin)
	if err != nil {
		return nil, err
	}
	needs, err := fairness.Read(solution, tests).Needs(e.Lab.Files, start)
	if err != nil {
		return nil, err
	}
	tickets := strings.Join(lists.Map(e.task.Tickets, func(ticket tasks.Ticket) string { return ticket.Prompt }), "\n")
	needs = slices.DeleteFunc(needs, func(need fairness.Need) bool { return need.ToldIn(tickets) })
	for _, need := range needs[:min(len(needs), maxNeedsTested)] {
		needed, err := e.failsWithout(ctx, need)
		if err != nil {
			return nil, err
		}
		if needed {
			unknown = append(unknown, fmt.Sprintf("the %s %q", need.Kind, need.Text))
		}
	}
	return unknown, nil
}

// Each costs a grading.
const maxNeedsTested = 8

// failsWithout tests a need: it grades a solution that has something else in its place. A solution that is a script cannot be edited so.
func (e *taskInspection) failsWithout(ctx context.Context, need fairness.Need) (_ bool, err error) {
	solved := e.task.Solved()
	if e.task.Tickets[solved-1].Solve != nil || e.task.Tickets[solved-1].IsLive() {
		return true, nil
	}
	work := grading.Work{Task: e.task, Ticket: solved, Origin: e.origin}
	if work.Snapshot, err = grading.SolveWith(ctx, e.host, work, need.Without); err != nil {
		if errors.Is(err, agent.ErrDoesNotApply) {
			return true, nil
		}
		return false, err
	}
	checks, err := grading.CheckOnce(ctx, e.host, work)
	if errors.As(err, new(*grading.NoVerdict)) {
		return true, nil
	}
	return slices.ContainsFunc(checks, func(check notebook.CheckResult) bool { return check.Earned() < 1 }), err
}

// testFiles reads the files and commands of the task's checks and verifiers.
func (e *taskInspection) testFiles(ctx context.Context) (files []fairness.File, err error) {
	folders := []filetree.ID{e.task.CheckFiles}
	for _, ticket := range e.task.Tickets {
		for _, check := range ticket.Checks {
			files = append(files, fairness.File{After: check.Run})
		}
		if ticket.Verifier != nil {
			folders = append(folders, lists.Map(ticket.Verifier.Files, func(placed tasks.Placement) filetree.ID { return placed.Tree })...)
		}
	}
	for _, folder := range folders {
		err = errors.Join(err, eachFile(ctx, e.Lab.Files, folder, anyFile, func(path string, content []byte) {
			file := fairness.File{Path: strings.TrimSuffix(path, ".check"), After: string(content)}
			// A hidden test that replaces one of the workspace's hides only its new lines.
			_, inWorkspace, _ := strings.Cut(file.Path, "/")
			visible, _ := e.Lab.Files.ReadFile(e.task.Workspace, inWorkspace)
			file.Before = string(visible)
			files = append(files, file)
		}))
	}
	return files, err
}

// changedFiles reads both sides of the code that differs between two snapshots.
func (e *taskInspection) changedFiles(before, after filetree.ID) (files []fairness.File, err error) {
	changes, err := workspace.Edits(e.Lab.Files, e.origin, before, after)
	for _, change := range changes {
		if !fairness.IsCode(change.Path) || max(change.Before.Size, change.After.Size) > maxSearchedFile {
			continue
		}
		var sides [2][]byte
		for n, side := range []filetree.Entry{change.Before, change.After} {
			if side.Kind == filetree.File && err == nil {
				sides[n], err = e.Lab.Files.Content(side)
			}
		}
		files = append(files, fairness.File{Path: change.Path, Before: string(sides[0]), After: string(sides[1])})
	}
	return files, err
}
