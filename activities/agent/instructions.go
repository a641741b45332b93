package agent

import (
	"cmp"
	"context"
	_ "embed" // the script
	"fmt"
	"path"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

//go:embed rewrite_history.sh
var rewriteHistoryScript string

// InstructionSwap replaces a workspace's instruction files with an arm's, and puts them back.
// It follows from stored files alone, so it is the same after any restart.
type InstructionSwap struct {
	paths  []string           // all that it removes or writes, sorted
	given  instructions.Texts // the arm's files that have a place in this workspace
	source filetree.ID        // the files of the first commit; empty if nightlab did not make the repository
}

// PlanSwap works out the swap for a ticket that begins with the snapshot start. For an arm without instructions it does nothing.
func PlanSwap(store *filetree.Store, arm experiments.Arm, origin workspace.Origin, start filetree.ID, ignored filetree.Skip) (InstructionSwap, error) {
	if !arm.Instructions.RemoveExisting {
		return InstructionSwap{}, nil
	}
	prepared, preparedErr := store.Sub(origin.Prepared, "workspace")
	current, currentErr := store.Sub(start, "workspace")
	if err := cmp.Or(preparedErr, currentErr); err != nil {
		return InstructionSwap{}, err
	}
	// A file that the agent wrote in an earlier ticket is its work, and stays.
	present, presentErr := instructions.Find(store, prepared, ignored)
	committed, committedErr := instructions.Find(store, origin.Source, nil) // setup may have deleted one
	if err := cmp.Or(presentErr, committedErr); err != nil {
		return InstructionSwap{}, err
	}
	given, err := arm.Instructions.Files.Within(store, current)
	paths := slices.Concat(present, committed, given.Paths())
	slices.Sort(paths)
	return InstructionSwap{paths: slices.Compact(paths), given: given, source: origin.Source}, err
}

// Has reports whether the swap removes or writes a path.
func (s InstructionSwap) Has(name string) bool { return slices.Contains(s.paths, name) }

func (a ArmFiles) installInstructions(ctx context.Context) error {
	swap := a.Instructions
	if len(swap.paths) == 0 {
		return nil
	}
	commands, files := []sandbox.Command{removal(swap.paths)}, map[string]fileOrLink{}
	for name, text := range swap.given {
		files[name] = fileOrLink{mode: "644", content: []byte(text)}
		commands = append(commands, files[name].put(name, instructions.Scope(name)))
	}
	return a.runAll(ctx, "replacing the instruction files", append(commands, swap.tellGit(files, hideScript)...))
}

// removeInstructions gives the workspace the files of original, and git's history those that it had.
// A folder that the agent deleted is not made again, since a check may want it gone.
func (a ArmFiles) removeInstructions(ctx context.Context, original filetree.ID) error {
	swap := a.Instructions
	if len(swap.paths) == 0 {
		return nil
	}
	commands, committed := []sandbox.Command{removal(swap.paths)}, map[string]fileOrLink{}
	for _, name := range swap.paths {
		back, backErr := a.restore(name, instructions.Scope(name), original)
		file, found, err := a.stored(swap.source, name)
		if err := cmp.Or(backErr, err); err != nil {
			return err
		}
		commands = append(commands, back...)
		if found {
			committed[name] = file
		}
	}
	return a.runAll(ctx, "putting the instruction files back", append(commands, swap.tellGit(committed, unhideScript)...))
}

// rewriteFolder is where rewrite_history.sh works.
const rewriteFolder = ".git/rewrite"

// tellGit makes every commit hold these files, and none of the swap's other paths. A history that
// came with an image is kept, since checks may name its commits: there, otherwise runs on each path.
func (s InstructionSwap) tellGit(files map[string]fileOrLink, otherwise string) []sandbox.Command {
	if s.source == "" {
		return lists.Map(s.paths, func(name string) sandbox.Command {
			return sandbox.Command{Script: otherwise, Args: []string{"./" + name, gitPattern(name)}}
		})
	}
	commands := []sandbox.Command{removal([]string{rewriteFolder})}
	rewrite := sandbox.Command{Script: rewriteHistoryScript}
	for _, name := range s.paths {
		rewrite.Stdin = fmt.Appendf(rewrite.Stdin, "0 %040d\t%s\x00", 0, name)
		if file, has := files[name]; has {
			commands = append(commands, file.put(path.Join(rewriteFolder, "files", name), ".git"))
			rewrite.Args = append(rewrite.Args, name)
		}
	}
	return append(commands, rewrite)
}

// quotedInstructions is the part of a prompt that gives the instructions to an agent that reads no file by itself.
func quotedInstructions(text string) string {
	return "The project's " + instructions.Usual + " reads:\n\n" + text
}

// instructionChanges is what the first request should hold of the arm's instructions: one of the files for the whole project.
func instructionChanges(texts instructions.Texts) (changes []gateway.Change) {
	for _, name := range texts.Paths() {
		if instructions.Scope(name) == "." && path.Ext(name) == ".md" {
			changes = append(changes, gateway.Change{Name: experiments.InstructionsItem, Text: sample(texts[name])})
		}
	}
	return changes
}
