package trialview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// ending is what follows the turns of a graded ticket.
func ending(ticket Ticket, full bool) (n nodes) {
	n.asides(ticket.Transcript.SideTurns)
	graded := ticket.Graded
	n.heading("Ended: %s", cmp.Or(graded.Outcome, "the source does not say how"))
	if program := ticket.Transcript.Program; program.ExitCode != nil && (*program.ExitCode != 0 || full) {
		n.heading("The agent's program ended with exit code %d", *program.ExitCode)
		n.output(program.Output, 20)
	}
	n.docs(graded.Docs)
	switch {
	case ticket.Diff != "":
		n.heading("Diff")
		n.add(render.Diff(strings.TrimRight(ticket.Diff, "\n")))
	case ticket.Freed:
		n.heading("No diff: `nightlab gc` freed the files of this trial.")
	case graded.Diff != nil && graded.Diff.Files == 0:
		n.heading("No file changed.")
	}
	if len(graded.Refused) > 0 {
		n.heading("Refused connections")
	}
	for _, refusal := range graded.Refused {
		n.line(1, "%s: %s", refusal.Host, refusal.Why)
	}
	if len(graded.Checks) > 0 {
		n.heading("Checks")
	}
	n.checks(graded, full)
	n.quote(render.Quote{Depth: 1, Label: "Credit:", Text: ticket.Credit, MaxLines: 1})
	if suite := graded.Suite; suite != nil && suite.Fault == "" {
		n.heading("The project's own tests")
		n.add(render.Check{Depth: 1, Passed: suite.Passed, Text: suite.Command})
		n.output(suite.Output, 10)
	}
	if len(graded.Flags) > 0 {
		n.heading("Flags")
	}
	for _, flag := range graded.Flags {
		n.flag(flag)
	}
	return n
}

// asides gives a line to each conversation outside the ticket's own.
func (n *nodes) asides(asides []transcript.SideTurn) {
	replies, calls := map[string]int{}, map[string]int{}
	var firsts []transcript.SideTurn
	for _, aside := range asides {
		replies[aside.Conversation]++
		if replies[aside.Conversation] == 1 {
			firsts = append(firsts, aside)
		}
		calls[aside.Conversation] += len(aside.Calls)
	}
	if len(firsts) > 0 {
		n.heading("Asides (sub-agents, titles and summaries)")
	}
	for _, first := range firsts {
		name := first.Conversation
		n.line(1, "%.80q, begun after %s: %s, %s", name, render.Plural(first.After, "turn"), render.Plural(replies[name], "request"), render.Plural(calls[name], "call"))
	}
}

// docs lists the passages that reached the model, and the relevant ones that did not.
func (n *nodes) docs(docs *notebook.Docs) {
	if docs == nil {
		return
	}
	n.heading("Passages delivered: %d", len(docs.Passages))
	for _, passage := range docs.Passages {
		mark := ""
		if len(passage.Answers) > 0 {
			mark = " (relevant)"
		}
		n.line(1, "%s%s", passage.ID, mark)
	}
	for _, reference := range docs.Missed() {
		n.line(1, "not retrieved: %s", reference)
	}
}

// checks only counts the tests that passed unless full is set, since a check may have thousands.
func (n *nodes) checks(graded *notebook.Ticket, full bool) {
	passed, all := 0, 0
	for i, check := range graded.Checks {
		if check.Check == "" || !check.Passed || full {
			n.check(check, graded.Number, full)
		}
		all++
		if check.Passed {
			passed++
		}
		if i+1 < len(graded.Checks) && graded.Checks[i+1].CheckName() == check.CheckName() {
			continue
		}
		if check.Check != "" {
			n.add(render.Check{Depth: 1, Passed: passed == all, Text: fmt.Sprintf("%s: %d of %d tests passed", check.Check, passed, all)})
		}
		passed, all = 0, 0
	}
}

func (n *nodes) check(check notebook.CheckResult, ticket int, full bool) {
	kind := "required"
	if check.Weight > 0 || check.Weightless {
		kind = fmt.Sprintf("weight %.6g", check.Weight)
	}
	if check.Verdict != nil {
		kind = fmt.Sprintf("reward %g, score %g", check.Verdict.Reward, check.Verdict.Score)
	}
	if check.Ticket != ticket {
		kind += fmt.Sprintf(", from ticket %d", check.Ticket)
	}
	if check.TimedOut {
		kind += ", timed out"
	}
	n.add(render.Check{Depth: 1, Passed: check.Passed, Text: fmt.Sprintf("%s (%s)", check.Name, kind)})
	if check.Verdict != nil {
		n.parts(*check.Verdict, full)
	}
	if !check.Passed || full {
		n.output(check.Output, 20)
	}
}

func (n *nodes) parts(verdict tasks.VerifierResult, full bool) {
	for _, name := range slices.Sorted(maps.Keys(verdict.Rewards)) {
		if len(verdict.Rewards) > 1 {
			n.line(2, "%s = %g", name, verdict.Rewards[name])
		}
	}
	for _, part := range verdict.Parts {
		if part.Points != nil {
			n.add(render.Check{Depth: 2, Passed: part.Passed, Text: fmt.Sprintf("%s (points %g)", part.Name, *part.Points)})
		} else if !part.Passed || full {
			n.add(render.Check{Depth: 2, Passed: part.Passed, Text: part.Name})
		}
	}
}

func (n *nodes) flag(flag flags.Flag) {
	text := flag.Name
	if flag.Turn > 0 {
		text += fmt.Sprintf(", turn %d", flag.Turn)
	}
	if flag.Path != "" {
		text += ", " + flag.Path
	}
	n.quote(render.Quote{Depth: 1, Text: text, MaxLines: 2})
	n.output(flag.Detail, 6)
}
