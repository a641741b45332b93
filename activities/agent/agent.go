// Package agent runs an agent on a ticket: the built-in one, an outside program, the oracle or nop.
package agent

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Job is one ticket for one arm.
type Job struct {
	Arm          experiments.Arm
	Ticket       tasks.Ticket
	Gateway      *gateway.Gateway
	Config       gateway.Config
	Environment  Environment
	Store        *filetree.Store // holds the arm's skills and files
	Search       Search          // nil unless the arm has the search_docs tool
	Installation Installation    // the environment was started with its Access
}

// Environment is where the agent acts. Its errors are never shown to the model.
type Environment interface {
	Solver
	// Changes lists the files edited since it was last asked.
	Changes() ([]string, error)
	// Checkpoint is called between turns, when a snapshot may be taken.
	Checkpoint() error
	Listen(ctx context.Context, port int) (net.Listener, error)
	ProgramDir(name string) string
	// Agree returns the first answer that any worker gave to a question.
	Agree(question, own string) (string, error)
}

// Work runs the agent until the ticket's journal holds an outcome. After an error or a crash, calling it again with the same
// journal resumes. An outside agent cannot resume: it needs a rewound journal and the ticket's first workspace.
func Work(ctx context.Context, job Job) error {
	if job.Config.Journal.Transcript().Outcome != "" {
		return nil
	}
	switch job.Arm.Agent {
	case experiments.Builtin:
		return workBuiltin(ctx, job)
	case experiments.Oracle:
		return workOracle(ctx, job)
	case experiments.Nop:
		if err := startWithoutModel(job); err != nil {
			return err
		}
		return job.Config.Journal.End(transcript.Finished, 0)
	}
	if job.Arm.Agent.Outside() {
		return workOutside(ctx, job)
	}
	return fmt.Errorf("unknown agent %q", job.Arm.Agent)
}

// config completes the Config with what the arm asks for.
func (job Job) config(offered []tool) (gateway.Config, error) {
	given, err := job.toolboxChanges(offered)
	job.Config.Rules, job.Config.Changes = job.Arm.Rules, append(promptChanges(job.Arm), given...)
	if job.Arm.Docs != nil {
		job.Config.DocsRule = job.Arm.Docs.Rule
	}
	job.Config.Trim = job.Arm.TrimContext
	return job.Config, err
}

func startWithoutModel(job Job) error {
	if job.Config.Journal.Transcript().Started() {
		return nil
	}
	return job.Config.Journal.Start("", job.Ticket.Prompt)
}

const systemPrompt = `You are a software engineer, working alone on one ticket in the project in the current folder.
Use the tools to read the code, change it and check your work. Nobody will answer questions.
When the ticket is done, reply with a short summary and no tool call: that ends your work.`

const (
	notesRequest = "Keep notes in the file %s. Later tickets start without this conversation and are shown that file, " +
		"so bring it up to date before you finish."
	readNotes = `if [ -f "$1" ]; then cat < "$1"; fi`
)

// promptChanges is what the first request should hold of the arm's settings.
func promptChanges(arm experiments.Arm) []gateway.Change {
	changes := []gateway.Change{
		{Name: transcript.SystemChange, Text: arm.Prompt.System},
		{Name: transcript.PrependChange, Text: arm.Prompt.Prepend},
		{Name: transcript.AppendChange, Text: arm.Prompt.Append},
	}
	if arm.Notes != "" {
		changes = append(changes, gateway.Change{Name: transcript.NotesChange, Text: fmt.Sprintf(notesRequest, arm.Notes)})
	}
	return changes
}

// ticketPrompt is the first user message.
func ticketPrompt(ctx context.Context, job Job) (string, error) {
	parts := []string{job.Arm.Prompt.Prepend, job.Ticket.Prompt, openingDocs(job), job.Arm.Prompt.Append}
	if text := job.Arm.Instructions.Files.ForPrompt(); text != "" && job.Arm.Agent.Outside() && job.Arm.Adapter().Instructions == "" {
		parts = slices.Insert(parts, 0, quotedInstructions(text))
	}
	if path := job.Arm.Notes; path != "" {
		notes, err := shell{job.Environment, job.Arm.CommandTimeout}.run(ctx,
			sandbox.Command{Script: readNotes, Args: []string{path}, MaxOutput: maxReadOutput})
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf(notesRequest, path))
		if notes.ExitCode == 0 && strings.TrimSpace(notes.Output) != "" {
			parts = append(parts, fmt.Sprintf("%s now reads:", path), notes.Output)
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"), nil
}
