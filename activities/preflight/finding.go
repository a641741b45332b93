package preflight

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Status says how much a finding matters.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Kind says what a finding is about.
type Kind string

// The kinds.
const (
	Sandbox    Kind = "sandbox"     // it starts
	Setup      Kind = "setup"       // a task's programs, setup and services
	Solution   Kind = "solution"    // it scores 1
	Unproven   Kind = "unproven"    // no solution is known to score 1
	Idle       Kind = "idle"        // doing nothing scores 0
	FreeTicket Kind = "free_ticket" // a ticket's checks pass with no work on it
	Repeat     Kind = "repeat"      // repeated grading agrees
	Leak       Kind = "leak"        // an answer lies where the agent can read it
	Unfair     Kind = "unfair"      // the checks need something that the agent cannot know
	GivenAway  Kind = "given_away"  // a ticket holds its solution
	Verify     Kind = "verify"      // an arm's verify commands
	Agent      Kind = "agent"       // an outside agent runs in the sandbox
	Docs       Kind = "docs"        // an arm's corpus can be searched
	Relevant   Kind = "relevant"    // a task's references match passages
	Toolbox    Kind = "toolbox"     // an arm's skills and files install, and its MCP servers start
	Model      Kind = "model"       // it answers
	Difference Kind = "difference"  // an arm against the control
	Identical  Kind = "identical"   // two arms are the same
)

func (k Kind) skippable() bool { return slices.Contains([]Kind{Solution, Idle, Repeat, Verify}, k) }

// Finding is one thing that was tried, and how it went.
type Finding struct {
	Status  Status   `json:"status"`
	Kind    Kind     `json:"kind"`
	Task    string   `json:"task,omitempty"`
	Arms    []string `json:"arms,omitempty"`
	Message string   `json:"message"`
	Output  string   `json:"output,omitempty"` // the evidence: a command's output, or an arm's differences
	Fix     string   `json:"fix,omitempty"`
	// Tolerated marks a failure that does not stop a run, whose task is unproven anyway.
	Tolerated bool            `json:"tolerated,omitempty"`
	File      string          `json:"file,omitempty"`
	Line      int             `json:"line,omitempty"`
	Path      configfile.Path `json:"path,omitempty"` // to the value at fault in the task's file

	ticket  int // the ticket whose references are at fault
	command int // which of the arms' verify commands failed

	alsoIn []string // further tasks with the same finding, after mergeRepeats
}

func (f Finding) failed() bool   { return f.Status == Fail }
func (f Finding) stopsRun() bool { return f.failed() && !f.Tolerated }

// mayBeInterruption reports whether an interruption could have caused the finding. The
// skippable kinds come only from commands that ran to their end; the others from any error.
func (f Finding) mayBeInterruption() bool { return f.failed() && !f.Kind.skippable() }

// Brief returns the file and line, the subject and the message.
func (f Finding) Brief() string {
	var parts []string
	if f.Line > 0 {
		parts = append(parts, fmt.Sprintf("%s:%d", f.File, f.Line))
	} else if f.File != "" {
		parts = append(parts, f.File)
	}
	if len(f.alsoIn) > 0 {
		parts = append(parts, fmt.Sprintf("%d tasks (%s)", len(f.tasks()), render.Some(f.tasks())))
	} else if f.Task != "" {
		parts = append(parts, "task "+f.Task)
	}
	if len(f.Arms) > 0 {
		parts = append(parts, named("arm", f.Arms))
	}
	return strings.Join(append(parts, f.Message), ": ")
}

// String is Brief with the output and the fix below it.
func (f Finding) String() string {
	text := f.Brief()
	if output := strings.TrimRight(f.Output, "\r\n"); output != "" {
		text += strings.ReplaceAll("\n"+output, "\n", "\n  | ")
	}
	if f.Fix != "" {
		text += "\n  fix: " + f.Fix
	}
	return text
}

func named(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + strings.Join(names, ", ")
}

// located points each warning and failure at the line that caused it.
func (i Inspection) located(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for n, finding := range findings {
		if i.File == nil || finding.Status == OK {
			continue
		}
		if position, ok := errors.AsType[*configfile.Error](i.errorAt(finding)); ok {
			findings[n].File, findings[n].Line = position.File, position.Line
		}
	}
	return findings
}

func (i Inspection) errorAt(finding Finding) error {
	cause := errors.New(finding.Message)
	switch finding.Kind {
	case Sandbox:
		return cause
	case Model:
		return i.File.ModelError(finding.Arms[0], cause)
	case Docs:
		return i.File.DocsError(finding.Arms[0], cause)
	case Relevant:
		return i.File.RelevantError(finding.Task, finding.ticket, cause)
	case Agent:
		return i.File.AgentError(finding.Arms[0], cause)
	case Toolbox:
		return i.File.ToolboxError(finding.Arms[0], cause)
	case Verify:
		return i.File.VerifyError(finding.Arms[0], finding.command, cause)
	case Identical:
		return i.File.ArmError(finding.Arms[0], cause)
	default:
		return i.File.TaskError(finding.Task, finding.Path, cause)
	}
}

// Report is all that Check found: the tasks in order, then the models, then the arms.
type Report struct {
	Experiment string    `json:"experiment"`
	OK         bool      `json:"ok"`                        // all was tried, and nothing failed
	Incomplete bool      `json:"incomplete,omitempty"`      // it was interrupted
	Unchecked  []string  `json:"unchecked_tasks,omitempty"` // those that an interruption kept it from finishing
	Findings   []Finding `json:"findings"`
}

// Write prints the report for a person.
func (r Report) Write(w io.Writer) error {
	var text strings.Builder
	marks, count := map[Status]string{OK: "ok    ", Warn: "warn  ", Fail: "FAIL  "}, map[Status]int{}
	for _, finding := range r.Findings {
		count[finding.Status]++
	}
	for _, finding := range mergeRepeats(r.Findings) {
		text.WriteString(marks[finding.Status] + strings.ReplaceAll(finding.String(), "\n", "\n      ") + "\n")
	}
	verdict := "is ready to run"
	if r.Incomplete {
		verdict = "was only partly checked"
	} else if !r.OK {
		verdict = "needs mending"
	}
	fmt.Fprintf(&text, "\n%s %s: %d ok, %d to look at, %d failed.\n", r.Experiment, verdict, count[OK], count[Warn], count[Fail])
	if len(r.Unchecked) > 0 {
		fmt.Fprintf(&text, "Not finished: %s (%s).\n", render.Plural(len(r.Unchecked), "task"), render.Some(r.Unchecked))
	}
	_, err := io.WriteString(w, safetext.Terminal(text.String()))
	return err
}
