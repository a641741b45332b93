package lemans

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const solutionDir = "/solution"

// solution is what the oracle does at one ticket: it runs the script, then applies the patches.
type solution struct {
	number         string // the suffix of its files
	folder, script string
	patches        []string
}

func (s solution) exists() bool { return s.script != "" || len(s.patches) > 0 }

func (t *taskReader) addSolutions(tickets []tasks.Ticket) {
	whole := t.solutionOf("")
	for i := range tickets {
		own := t.solutionOf(suffix(i + 1))
		switch {
		case own.exists() && whole.exists():
			t.Record(configfile.Errorf(t.dir, 0, "the task has a solution for ticket %d, and also one with no number; keep one kind", i+1))
		case own.exists():
			t.solve(&tickets[i], own)
		case whole.exists() && i == 0:
			t.solve(&tickets[i], whole)
		case whole.exists():
			tickets[i].Solve = &tasks.Step{Name: "solution", Run: "true"}
		}
	}
}

// solutionOf finds the solution of the ticket with this suffix, or of the whole task if it is empty.
func (t *taskReader) solutionOf(number string) solution {
	found := solution{number: number, patches: t.patches("solution", number)}
	var candidates []string
	if number != "" {
		candidates = []string{t.in("solve" + number), t.in("solve" + number + ".sh")}
	}
	if folder := t.in("solution" + number); hostpath.IsDir(folder) {
		found.folder = folder
		candidates = append(candidates, filepath.Join(folder, "solve"), filepath.Join(folder, "solve.sh"), filepath.Join(folder, "solution.patch"))
	}
	first := slices.IndexFunc(candidates, hostpath.IsFile)
	if first < 0 && found.folder != "" {
		t.Record(configfile.Errorf(found.folder, 0, "the oracle would find nothing to run here; add solve, solve.sh or solution.patch"))
	}
	if first < 0 || hostpath.IsFile(t.in("solution."+t.variant+number+".patch")) {
		return found
	}
	// A solution folder or script replaces the task's own patch, but a variant's patch is still applied.
	found.patches = slices.DeleteFunc(found.patches, func(patch string) bool { return patch == t.in("solution"+number+".patch") })
	if chosen := candidates[first]; filepath.Ext(chosen) == ".patch" {
		found.patches = slices.Insert(found.patches, 0, chosen)
	} else {
		found.script = chosen
	}
	return found
}

func (t *taskReader) solve(ticket *tasks.Ticket, s solution) {
	var patch strings.Builder
	for _, file := range s.patches {
		text, err := configfile.ReadBytes(file, tasks.MaxSolutionBytes)
		t.Record(err)
		patch.Write(text) // git applies patches that follow one another in order
	}
	if s.script == "" {
		ticket.Solution = patch.String()
		return
	}
	step := &tasks.Step{Name: "solution", Folders: []string{solutionDir}, Env: []tasks.Variable{{Name: "WORKDIR", Value: t.settings.environment.workdir}}}
	if s.folder != "" {
		step.Files = append(step.Files, tasks.Placement{At: solutionDir, From: s.folder})
	}
	if own := t.in("solution" + s.number + ".patch"); s.folder == "" && hostpath.IsFile(own) {
		step.Files = append(step.Files, tasks.Placement{At: solutionDir + "/solution.patch", From: own}) // for the script to apply
	}
	script, run := solutionDir+"/solve", ""
	if filepath.Ext(s.script) == ".sh" {
		script, run = script+".sh", "bash "
	}
	step.Files, step.Run = append(step.Files, tasks.Placement{At: script, From: s.script, Executable: true}), run+script
	if patch.Len() > 0 {
		step.Files = append(step.Files, tasks.Placement{At: solutionDir + "/variant.patch", Text: patch.String()})
		step.Run += " && git apply --whitespace=nowarn " + solutionDir + "/variant.patch"
	}
	ticket.Solve = step
}
