package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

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
	if path := job.Arm.Notes; path != "" {
		notes, err := shell{job.Machine, job.Arm.CommandTimeout}.run(ctx,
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
