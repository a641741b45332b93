package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Each script gets a path in the workspace as $1, and the git pattern for it as $2. Git's failures are
// ignored, since a workspace need not be a repository, and an image may lack git.
const (
	installScript = `[ -L "$1" ] || [ ! -d "$1" ] || { echo "the workspace has a folder there"; exit 1; }
mkdir -p -- "$(dirname -- "$1")" && rm -f -- "$1" && cat > "$1" && chmod "$3" "$1" || exit
` + hideScript
	hideScript = `git update-index --skip-worktree -- "$1" 2>/dev/null && exit
[ ! -d .git ] || grep -qsxF -e "$2" .git/info/exclude || { mkdir -p .git/info && printf '\n%s\n' "$2" >> .git/info/exclude; }
exit 0`
	unhideScript = `git update-index --no-skip-worktree -- "$1" 2>/dev/null
if [ -f .git/info/exclude ]; then kept=$(grep -vxF -e "$2" .git/info/exclude); printf '%s\n' "$kept" > .git/info/exclude; fi`
)

const (
	removeScript = `for name; do [ -e "$name" ] || [ -L "$name" ] || continue
chmod u+w "$(dirname -- "$name")"; rm -rf -- "$name" || exit; done`
	// It gets a path, a mode, a link's target and a folder that must exist. If the agent replaced the path's folder with a file, nothing is written.
	putScript = `[ -d "$4" ] && mkdir -p -- "$(dirname -- "$1")" || exit 0
[ -w "$(dirname -- "$1")" ] || chmod u+w "$(dirname -- "$1")"
if [ "$3" ]; then ln -s -- "$3" "$1"; else cat > "$1" && chmod "$2" "$1"; fi`
	pruneScript = `rmdir -- "$1" 2>/dev/null; exit 0`

	skillScript = `dir=$HOME/$1; rm -rf -- "$dir" && mkdir -p -- "$dir" && tar -xmf - -C "$dir"`
)

// ArmFiles installs an arm's instructions, files and skills in a started sandbox, and removes them again. Both can be
// repeated, and neither keeps state in the sandbox, where the agent could change it.
type ArmFiles struct {
	Arm          experiments.Arm
	Store        *filetree.Store
	Environment  Environment
	Instructions InstructionSwap
}

// Install must be called whenever the agent's sandbox starts.
func (a ArmFiles) Install(ctx context.Context) error {
	if err := a.installInstructions(ctx); err != nil {
		return err
	}
	for _, file := range a.Arm.Toolbox.Files {
		entry, err := a.Store.Lookup(file.Folder, experiments.GivenName)
		if err != nil {
			return err
		}
		content, err := a.Store.Content(entry)
		if err != nil {
			return err
		}
		command := sandbox.Command{Script: installScript, Args: []string{"./" + file.Path, gitPattern(file.Path), mode(entry)}, Stdin: content}
		if _, err := runInternal(ctx, a.Environment, "putting "+file.Path+" in the workspace", command); err != nil {
			return err
		}
	}
	return a.installSkills(ctx)
}

func (a ArmFiles) installSkills(ctx context.Context) error {
	for _, skill := range a.Arm.Toolbox.Skills {
		archive, err := a.Store.Tar(skill.Folder, experiments.MaxGivenBytes)
		if err != nil {
			return err
		}
		command := sandbox.Command{Script: skillScript, Args: []string{skillFolder(a.Arm, skill.Name)}, Stdin: archive}
		if _, err := runInternal(ctx, a.Environment, "installing the skill "+skill.Name, command); err != nil {
			return err
		}
	}
	return nil
}

// Remove restores each of the arm's paths from original, the workspace that the ticket began with.
func (a ArmFiles) Remove(ctx context.Context, original filetree.ID) error {
	for _, file := range a.Arm.Toolbox.Files {
		back, err := a.restore(file.Path, ".", original)
		if err != nil {
			return err
		}
		undo := []sandbox.Command{{Script: unhideScript, Args: []string{"./" + file.Path, gitPattern(file.Path)}}, removal([]string{file.Path})}
		if err := a.runAll(ctx, "taking "+file.Path+" out of the workspace", append(undo, back...)); err != nil {
			return err
		}
	}
	if err := a.removeInstructions(ctx, original); err != nil {
		return err
	}
	if len(a.Arm.Toolbox.Skills) == 0 {
		return nil
	}
	_, err := runInternal(ctx, a.Environment, "removing the skills", sandbox.Command{Script: clearStateScript, Args: []string{stateFolder}})
	return err
}

func (a ArmFiles) runAll(ctx context.Context, what string, commands []sandbox.Command) error {
	for _, command := range commands {
		if _, err := runInternal(ctx, a.Environment, what, command); err != nil {
			return err
		}
	}
	return nil
}

func removal(names []string) sandbox.Command {
	return sandbox.Command{Script: removeScript, Args: lists.Map(names, func(name string) string { return "./" + name })}
}

// restore follows the removal of a path. It writes what original has there, provided that the folder
// within still exists. If original has nothing, it removes the folders that were made for the path.
func (a ArmFiles) restore(name, within string, original filetree.ID) (commands []sandbox.Command, err error) {
	file, found, err := a.stored(original, name)
	if found || err != nil {
		return []sandbox.Command{file.put(name, within)}, err
	}
	for dir := path.Dir(name); dir != within; dir = path.Dir(dir) {
		if _, err := a.Store.Lookup(original, dir); errors.Is(err, fs.ErrNotExist) {
			commands = append(commands, sandbox.Command{Script: pruneScript, Args: []string{"./" + dir}})
		}
	}
	return commands, nil
}

// fileOrLink is something to write in a sandbox.
type fileOrLink struct {
	mode, target string
	content      []byte
}

func (f fileOrLink) put(name, within string) sandbox.Command {
	return sandbox.Command{Script: putScript, Args: []string{"./" + name, f.mode, f.target, "./" + within}, Stdin: f.content}
}

func (a ArmFiles) stored(folder filetree.ID, name string) (file fileOrLink, found bool, err error) {
	entry, err := a.Store.Lookup(folder, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || entry.Kind == filetree.Folder:
		return file, false, nil
	case err != nil:
		return file, false, err
	case entry.Kind == filetree.Link:
		return fileOrLink{target: entry.Ref}, true, nil
	}
	content, err := a.Store.Content(entry)
	return fileOrLink{mode: mode(entry), content: content}, true, err
}

func mode(entry filetree.Entry) string { return strconv.FormatUint(uint64(entry.Perm), 8) }

var gitSpecials = regexp.MustCompile(`[\\*?\[ ]`)

func gitPattern(name string) string { return "/" + gitSpecials.ReplaceAllString(name, `\$0`) }

// skillFolder is relative to the sandbox's home.
func skillFolder(arm experiments.Arm, skill string) string {
	folder := "skills"
	if arm.Agent.Outside() {
		folder = arm.Adapter().Skills
	}
	return path.Join(stateFolder[len("~/"):], folder, skill)
}

// runInternal runs one of nightlab's own commands. A failure of the command is an error.
func runInternal(ctx context.Context, env Environment, what string, command sandbox.Command) (string, error) {
	command.Timeout, command.MaxOutput = internalTimeout, keptOutput
	result, err := env.Run(ctx, command)
	if err == nil && (result.ExitCode != 0 || result.TimedOut) {
		err = fmt.Errorf("%s ended with exit code %d\n%s", what, result.ExitCode, tail(result.Output))
	}
	return result.Output, err
}
