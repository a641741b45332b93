package trialview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func orUnknown[Figure int | float64](format string, value *Figure) string {
	return view.Shown(value, func(known Figure) string { return fmt.Sprintf(format, known) }, "unknown")
}

func (p printer) header(t Trial) {
	result := t.Result
	switch {
	case result == nil:
		p.line("%s: unfinished", t.ID)
		return
	case result.Score == nil:
		p.line("%s: invalid", t.ID)
		p.quote("  ", result.Cause, 12)
	default:
		p.line("%s: score %.2f, %s", t.ID, *result.Score, result.Outcome)
	}
	if result.TicketsTotal > 0 {
		p.fact("Tickets", "%d of %d passed", result.TicketsPassed, result.TicketsTotal)
	}
	if result.Score != nil && result.WithUnreached != nil && *result.WithUnreached != *result.Score {
		p.fact("Score", "%.2f, counting the tickets it never reached as 0", *result.WithUnreached)
	}
	p.measures(result.Measures)
	p.fork(t)
	if len(result.RulesFired) > 0 {
		p.fact("Rules", "%s", strings.Join(slices.Compact(slices.Sorted(slices.Values(result.RulesFired))), ", "))
	}
	if len(result.Flags) > 0 {
		p.fact("Flags", "%s", strings.Join(result.Flags, ", "))
	}
	if t.Imported && !t.HasTranscript() {
		p.fact("Source", "imported, with no transcript")
	}
	if source := result.Source; source != nil {
		p.fact("From", "%s, as %s", source.Tool, source.ID)
	}
	if result.Agent != "" {
		p.fact("Agent", "%s", result.Agent)
	}
	if result.Scripted {
		p.fact("Model", "scripted")
	}
}

// grades lists a regraded trial's grades.
func (p printer) grades(grades []notebook.Grade) {
	if len(grades) < 2 {
		return
	}
	p.line("\nGrades")
	for i, grade := range grades {
		text := "no score"
		if grade.Score != nil {
			text = fmt.Sprintf("score %.2f", *grade.Score)
		}
		if failed := grade.Failed(); len(failed) > 0 {
			text += "; failed " + strings.Join(failed, ", ")
		}
		if i == len(grades)-1 {
			text += " (current)"
		}
		p.line("  %d. %s, task %.8s: %s", i+1, grade.Since.Format("2006-01-02 15:04 MST"), grade.TaskDigest, text)
	}
}

func (p printer) fact(label, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !p.keep(Block{Kind: Fact, Label: label, Text: text}) {
		p.line("  %-8s %s", label, text)
	}
}

func (p printer) diff(patch string) {
	if !p.keep(Block{Kind: Diff, Text: strings.TrimRight(patch, "\n")}) {
		p.quote("  ", patch, 400)
	}
}

func (p printer) measures(m transcript.Measures) {
	p.fact("Used", "turns %s, time %s, cost %s, tokens in %s, out %s", orUnknown("%d", m.Turns), orUnknown("%.1f s", m.Seconds),
		view.Dollars(m.Cost), orUnknown("%d", m.InputTokens), orUnknown("%d", m.OutputTokens))
	calls := orUnknown("%d", m.Calls)
	for _, tool := range slices.Sorted(maps.Keys(m.CallsPerTool)) {
		calls += fmt.Sprintf("; %.40s %d", tool, m.CallsPerTool[tool])
	}
	p.fact("Calls", "%s", calls)
	edits := orUnknown("%d", m.Edits)
	if m.FirstEditCall != nil {
		edits += fmt.Sprintf("; the first at call %d; files read before it: %s", *m.FirstEditCall, orUnknown("%d", m.FilesReadBeforeEdit))
	}
	p.fact("Edits", "%s", edits)
	p.fact("Repeats", "duplicate rate %s, most of one call %s, longest streak %s, idle %s",
		orUnknown("%.2f", m.DuplicateRate), orUnknown("%d", m.MaxRepeat), orUnknown("%d", m.RepeatStreak), orUnknown("%d", m.IdleRepeats))
	if lost := m.Discarded; lost != (transcript.Discarded{}) {
		p.fact("Redone", "broken replies and work that a restart threw away, charged to the experiment alone: %s, tokens in %d, out %d", view.Dollars(&lost.Cost), lost.InputTokens, lost.OutputTokens)
	}
	if m.LostRequests > 0 {
		p.fact("Lost", "requests whose reply was never stored, and may have been billed: %d", m.LostRequests)
	}
}

func (p printer) ending(ticket Ticket) {
	if turns := ticket.Transcript.Turns; len(turns) > 0 {
		p.afterTurn(ticket.Transcript, len(turns))
	}
	p.grading(ticket)
}

func (p printer) grading(ticket Ticket) {
	p.asides(ticket.Transcript.Asides)
	graded := ticket.Graded
	p.line("\nEnded: %s", cmp.Or(graded.Outcome, "the source does not say how"))
	if program := ticket.Transcript.Program; program.ExitCode != nil && (*program.ExitCode != 0 || p.full) {
		p.line("\nThe agent's program ended with exit code %d", *program.ExitCode)
		p.quote("    | ", program.Output, 20)
	}
	p.docs(graded.Docs)
	switch {
	case ticket.Diff != "":
		p.line("\nDiff")
		p.diff(ticket.Diff)
	case ticket.Freed:
		p.line("\nNo diff: `nightlab gc` freed the files of this trial.")
	case graded.Diff != nil && graded.Diff.Files == 0:
		p.line("\nNo file changed.")
	}
	if len(graded.Refused) > 0 {
		p.line("\nRefused connections")
	}
	for _, refusal := range graded.Refused {
		p.line("  %s: %s", refusal.Host, refusal.Why)
	}
	if len(graded.Checks) > 0 {
		p.line("\nChecks")
	}
	p.checks(graded)
	p.quote("  Credit: ", ticket.Credit, 1)
	if suite := graded.Suite; suite != nil && suite.Fault == "" {
		p.line("\nThe project's own tests\n  %s %s", verdict(suite.Passed), suite.Command)
		p.quote("    | ", suite.Output, 10)
	}
	if len(graded.Flags) > 0 {
		p.line("\nFlags")
	}
	for _, flag := range graded.Flags {
		p.flag(flag)
	}
}

func verdict(passed bool) string {
	if passed {
		return "pass"
	}
	return "FAIL"
}

// checks counts the tests that passed, unless all is asked for: a report may hold thousands.
func (p printer) checks(graded *notebook.Ticket) {
	passed, all := 0, 0
	for i, check := range graded.Checks {
		if check.Check == "" || !check.Passed || p.full {
			p.check(check, graded.Number)
		}
		if all++; check.Passed {
			passed++
		}
		if i+1 < len(graded.Checks) && graded.Checks[i+1].CheckName() == check.CheckName() {
			continue
		}
		if check.Check != "" {
			p.line("  %s %s: %d of %d tests passed", verdict(passed == all), check.Check, passed, all)
		}
		passed, all = 0, 0
	}
}

func (p printer) check(check notebook.CheckResult, ticket int) {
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
	p.line("  %s %s (%s)", verdict(check.Passed), check.Name, kind)
	if check.Verdict != nil {
		p.parts(*check.Verdict)
	}
	if !check.Passed || p.full {
		p.quote("    | ", check.Output, 20)
	}
}

func (p printer) parts(said tasks.Verdict) {
	for _, name := range slices.Sorted(maps.Keys(said.Rewards)) {
		if len(said.Rewards) > 1 {
			p.line("    %s = %g", name, said.Rewards[name])
		}
	}
	for _, part := range said.Parts {
		if part.Points != nil {
			p.line("    %s %s (points %g)", verdict(part.Passed), part.Name, *part.Points)
		} else if !part.Passed || p.full {
			p.line("    %s %s", verdict(part.Passed), part.Name)
		}
	}
}

func (p printer) flag(flag flags.Flag) {
	text := flag.Name
	if flag.Turn > 0 {
		text += fmt.Sprintf(", turn %d", flag.Turn)
	}
	if flag.Path != "" {
		text += ", " + flag.Path
	}
	p.quote("  ", text, 2)
	p.quote("    | ", flag.Detail, 6)
}
