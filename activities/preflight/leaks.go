package preflight

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/fairness"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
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
	file    string // that the solution adds it to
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
	err := eachFile(ctx, e.Lab.Files, e.task.CheckFiles, anyFile, func(path string, content []byte) {
		if content = bytes.TrimSpace(content); len(content) >= minTellingBytes {
			answers = append(answers, &answer{name: "the content of checks/" + path, path: configfile.At("workspace"), texts: [][]byte{content}})
		}
	})
	if err != nil || len(answers) == 0 {
		return nil, err
	}
	err = eachFile(ctx, e.Lab.Files, e.origin.Prepared, anyFile, func(path string, content []byte) {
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

// InstalledSolution returns the path of an installed file that has the name of one that the solution changes,
// and holds what it adds there. A later release of the project itself would. It is "" if there is none.
func InstalledSolution(ctx context.Context, store *filetree.Store, task tasks.Task, origin workspace.Origin) (holder string, err error) {
	byName := lists.GroupBy(solutionAnswers(task), func(a *answer) string { return path.Base(a.file) })
	installed := func(file string) bool {
		if byName[path.Base(file)] == nil {
			return false
		}
		own, err := store.Lookup(task.Workspace, strings.TrimPrefix(file, "workspace/"))
		return err != nil || own.Kind == 0
	}
	err = eachFile(ctx, store, origin.Prepared, installed, func(file string, content []byte) {
		for _, added := range byName[path.Base(file)] {
			// It must be a version of that very file, and not another with a few common lines.
			own, _ := store.ReadFile(task.Workspace, added.file) // a new file has no older version
			older := answer{texts: tellingLines(added.file, strings.Split(string(own), "\n"), nil)}
			if added.heldBy(content) && older.heldBy(content) && len(added.texts)+len(older.texts) > 2 {
				holder = file
			}
		}
	})
	return holder, err
}

func anyFile(string) bool { return true }

func eachFile(ctx context.Context, store *filetree.Store, folder filetree.ID, wanted func(path string) bool, visit func(path string, content []byte)) error {
	return workspace.Walk(store, folder, func(path string, entry filetree.Entry) error {
		if entry.Size < minTellingBytes || entry.Size > maxSearchedFile || !wanted(path) {
			return ctx.Err()
		}
		content, err := store.Content(entry)
		visit(path, content)
		return err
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
			found := &answer{
				file: file, name: fmt.Sprintf("what the solution of ticket %d adds to %s", n+1, file),
				path: ticketPath(n + 1).Key("solution"), texts: tellingLines(file, added[file], known),
			}
			if len(found.texts) > 0 {
				answers = append(answers, found)
			}
		}
	}
	return answers
}

// tellingLines picks the longest of a file's lines, apart from known ones and from comments, since a licence header is in every file.
func tellingLines(file string, lines []string, known map[string]bool) [][]byte {
	if fairness.IsCode(file) {
		lines = fairness.WithoutComments(file, strings.Join(lines, "\n"))
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return known[line] || len(line) < minTellingBytes })
	slices.Sort(lines)
	slices.SortStableFunc(lines, func(a, b string) int { return len(b) - len(a) })
	lines = slices.Compact(lines)
	return lists.Map(lines[:min(len(lines), linesPerAnswer)], func(line string) []byte { return []byte(line) })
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
