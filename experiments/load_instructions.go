package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/gitdirs"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

type instructionsSpec struct {
	File string  `yaml:",short"`
	Git  *string `yaml:"git,required" doc:"A commit, branch or tag to take the instruction files from"`
}

func (s instructionsSpec) isFile() bool { return s.Git == nil && s.File != "" && s.File != "none" }

// instructionsDraft is an arm's instructions as they were written. With neither text nor rev, it means none.
type instructionsDraft struct {
	at   configfile.Path // nil if the workspace keeps its own
	text string
	rev  string
}

func (f *File) applyInstructions(draft *instructionsDraft, spec *instructionsSpec, at configfile.Path) (err error) {
	if spec == nil {
		return nil
	}
	*draft = instructionsDraft{at: at}
	switch {
	case spec.Git != nil:
		if draft.rev = strings.TrimSpace(*spec.Git); draft.rev == "" {
			return f.doc.Errorf(at.Key("git"), "git is empty; name a commit, branch or tag, as in {git: HEAD}")
		}
	case spec.File == "":
		draft.at = nil
	case spec.File == "none":
	case isTrueOrFalse(spec.File) || strings.ContainsRune(spec.File, '\n'):
		return f.doc.Errorf(at, "instructions cannot be %.40q; write none, the path of a file, or {git: REV}", spec.File)
	default:
		draft.text, err = f.readInstructionFile(spec.File, at)
	}
	return err
}

func (f *File) readInstructionFile(written string, at configfile.Path) (string, error) {
	text, err := f.readNamed(written, at)
	if err != nil {
		return "", err
	}
	// The project's own AGENTS.md is no secret of this arm, so it stays in the workspaces of the others.
	if file := f.doc.Absolute(written); instructions.IsFile(filepath.Base(file)) && hostpath.Holds(filepath.Dir(file), f.Source()) {
		f.named = f.named[:len(f.named)-1]
	}
	if strings.TrimSpace(text) == "" {
		return "", f.doc.Errorf(at, `%s is empty; write the instructions there, or for an arm with none, write "instructions: none"`, written)
	}
	return text, nil
}

// importInstructions gives each arm its instruction files. It follows the tasks, whose repository {git: REV} reads.
func (f *File) importInstructions(ctx context.Context, importer *tasks.Importer) error {
	byRev := map[string]instructions.Texts{}
	for i := range f.Arms {
		arm, draft := &f.Arms[i], f.drafts[f.Arms[i].Name]
		written := draft.instructions
		if written.at == nil || !arm.Agent.UsesModel() {
			continue
		}
		arm.Instructions.RemoveExisting = true
		own := cmp.Or(arm.Adapter().Instructions, instructions.Usual)
		if written.rev != "" && byRev[written.rev] == nil {
			var err error
			if byRev[written.rev], err = f.instructionsAt(ctx, importer, written.rev); err != nil {
				return cmp.Or(ctx.Err(), f.doc.Errorf(written.at.Key("git"), "%w", err))
			}
		}
		if written.rev != "" {
			arm.Instructions.Files = byRev[written.rev].For(own)
		} else if written.text != "" {
			arm.Instructions.Files = instructions.Texts{own: secrets.MaskText(written.text)}
		}
		if err := f.checkInstructions(*arm, draft); err != nil {
			return err
		}
	}
	f.LinkToControl()
	return nil
}

func (f *File) instructionsAt(ctx context.Context, importer *tasks.Importer, rev string) (instructions.Texts, error) {
	repository, err := f.repository()
	if err != nil {
		return nil, err
	}
	commit, err := importer.ImportCommit(ctx, repository, rev)
	if err != nil {
		return nil, err
	}
	texts, err := instructions.Read(f.store, commit)
	if err != nil {
		return nil, fmt.Errorf("at %s, %w; name another commit, or a file", rev, err)
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf(`the repository has no AGENTS.md, CLAUDE.md or other instruction file at %s; commit one, name a file here, or write "instructions: none"`, rev)
	}
	return texts, nil
}

// repository finds the one that the tasks' workspaces come from, or else the one around the experiment file.
func (f *File) repository() (string, error) {
	var found, foundIn string
	for _, task := range f.Tasks {
		switch own := f.files[task.Name].Repository(); {
		case own == "" || own == found:
		case found != "":
			return "", fmt.Errorf("tasks %s and %s come from different repositories, and an arm has one set of instructions; name a file here, or split the experiment", foundIn, task.Name)
		default:
			found, foundIn = own, task.Name
		}
	}
	if found != "" {
		return found, nil
	}
	// Of a repository's checkouts, only the nearest has this folder's HEAD.
	source := hostpath.Resolve(f.Source())
	for _, around := range gitdirs.Around([]string{source}) {
		for _, dir := range slices.Backward(around.Worktrees) {
			if hostpath.Holds(dir, source) {
				return dir, nil
			}
		}
	}
	return "", errors.New("no task has a workspace {git: PATH}, and this file is in no git repository; name a file here instead")
}

// checkInstructions refuses other keys of the arm that name an instruction file.
func (f *File) checkInstructions(arm Arm, draft armDraft) error {
	if instructions.IsFile(arm.Notes) {
		return f.doc.Errorf(draft.instructions.at, "%s is also the notes of arm %q, which would be lost after each ticket; rename the notes", arm.Notes, arm.Name)
	}
	if given := arm.Toolbox.InstructionFiles(); len(given) > 0 && len(arm.Instructions.Files) > 0 {
		return f.doc.Errorf(draft.toolbox.files.Key(given[0]), `arm %q gets instructions from both files and instructions; remove %s here, or write "instructions: none"`, arm.Name, given[0])
	}
	return nil
}
