package preflight

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const (
	minTellingBytes = 24       // shorter text turns up by chance
	linesPerAnswer  = 8        // keeps the search as quick for a long patch as for a short one
	maxSearchedFile = 64 << 20 // files are searched in memory
	maxLeaksShown   = 5
)

// answer is a piece of a solution or a check, which the agent must not be able to read.
type answer struct {
	name    string
	path    configfile.Path
	texts   [][]byte
	foundIn []string
}

// heldBy reports whether content has three quarters of the answer's texts. They may be
// anywhere in it, so a patch file or a database matches too.
func (a *answer) heldBy(content []byte) bool {
	spare := len(a.texts) / 4
	for _, text := range a.texts {
		if !bytes.Contains(content, text) {
			spare--
			if spare < 0 {
				return false
			}
		}
	}
	return true
}

// leaks searches all that the agent starts with, ignored files and home included.
func (e *taskInspection) leaks(ctx context.Context) ([]Finding, error) {
	if e.depth < full {
		return nil, nil
	}
	answers := solutionAnswers(e.task)
	err := e.eachFile(ctx, e.task.CheckFiles, func(path string, content []byte) {
		if content = bytes.TrimSpace(content); len(content) >= minTellingBytes {
			answers = append(answers, &answer{name: "the content of checks/" + path, path: configfile.At("workspace"), texts: [][]byte{content}})
		}
	})
	if err != nil || len(answers) == 0 {
		return nil, err
	}
	err = e.eachFile(ctx, e.origin.Prepared, func(path string, content []byte) {
		for _, answer := range answers {
			if len(answer.foundIn) < maxLeaksShown && answer.heldBy(content) {
				answer.foundIn = append(answer.foundIn, path)
			}
		}
	})
	var findings []Finding
	for _, answer := range answers {
		if len(answer.foundIn) > 0 {
			findings = append(findings, Finding{
				Status: Warn, Kind: Leak, Path: answer.path,
				Message: fmt.Sprintf("possible leak: the agent can read %s in %s", answer.name, strings.Join(answer.foundIn, ", ")),
				Fix:     "if that gives the answer away, take it out of the workspace, or delete it at the end of setup",
			})
		}
	}
	return findings, err
}

func (e *taskInspection) eachFile(ctx context.Context, folder filetree.ID, visit func(path string, content []byte)) error {
	return e.Lab.Files.Walk(folder, func(path string, entry filetree.Entry) (bool, error) {
		if entry.Kind != filetree.File || entry.Size < minTellingBytes || entry.Size > maxSearchedFile {
			return true, ctx.Err()
		}
		content, err := e.Lab.Files.Content(entry)
		visit(path, content)
		return true, err
	})
}

// solutionAnswers returns the longest lines that each solution adds to each file. It skips
// lines that a patch shows were already there.
func solutionAnswers(task tasks.Task) []*answer {
	var answers []*answer
	known := map[string]bool{}
	for n, ticket := range task.Tickets {
		added := readPatch(ticket.Solution, known)
		for _, file := range slices.Sorted(maps.Keys(added)) {
			lines := slices.DeleteFunc(added[file], func(line string) bool { return known[line] || len(line) < minTellingBytes })
			slices.Sort(lines)
			slices.SortStableFunc(lines, func(a, b string) int { return len(b) - len(a) })
			lines = slices.Compact(lines)
			found := &answer{name: fmt.Sprintf("what the solution of ticket %d adds to %s", n+1, file), path: ticketPath(n + 1).Key("solution")}
			for _, line := range lines[:min(len(lines), linesPerAnswer)] {
				found.texts = append(found.texts, []byte(line))
			}
			if len(found.texts) > 0 {
				answers = append(answers, found)
			}
		}
	}
	return answers
}

// readPatch returns the added lines by file, and notes the kept and removed ones
// in known. All are trimmed.
func readPatch(patch string, known map[string]bool) map[string][]string {
	added, file := map[string][]string{}, ""
	for line := range strings.Lines(patch) {
		text := strings.TrimSpace(line[1:])
		if header, ok := strings.CutPrefix(line, "+++ "); ok {
			file, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(header), "b/"), "\t")
		} else if line[0] == '+' {
			added[file] = append(added[file], text)
		} else if line[0] == '-' || line[0] == ' ' {
			known[text] = true
		}
	}
	return added
}
