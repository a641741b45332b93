package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/agents"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// stateFolder is in the home, because Codex will not put its helpers in the temporary folder.
	stateFolder     = "~/.nightlab-agent"
	internalTimeout = 2 * time.Minute
	keptOutput      = 8 << 10

	// Paths and prompts reach these scripts as arguments, so that they are never read as code.
	findScript       = `for program; do if found=$(command -v -- "$program"); then printf '\n%s\n%s' "$HOME" "$found"; exit; fi; done; exit 1`
	clearStateScript = `IFS=; for path; do case $path in "~/"*) set -- "$HOME"/${path:2};; *) set -- ./$path;; esac
chmod -R u+rwX -- "$@" 2>/dev/null; rm -rf -- "$@" || exit; done`
	runScript = `input=$1; shift; exec "$@" < "$input"`
)

// program is an outside agent in a started sandbox.
type program struct {
	agents.Adapter
	arm    experiments.Arm
	env    Environment
	file   string
	build  string // of the mounted installation, if there is one
	values agents.Values
}

func findProgram(ctx context.Context, env Environment, arm experiments.Arm, installation Installation) (*program, error) {
	p := &program{Adapter: arm.Adapter(), arm: arm, env: env, build: installation.install.Build}
	// An agent given as a line of bash may name no program, so look for the shell's no-op.
	name := cmp.Or(p.Program, ":")
	result, err := env.Run(ctx, sandbox.Command{Script: findScript, Args: installation.candidates(env, name), Timeout: internalTimeout})
	if err != nil {
		return nil, err
	}
	lines := strings.Split(result.Output, "\n")
	if result.ExitCode != 0 || len(lines) < 3 {
		return nil, fmt.Errorf("the sandbox has no %s; install it on your PATH or in the task's image, or give the agent's path", name)
	}
	p.file = lines[len(lines)-1]
	p.values = agents.Values{
		Model: cmp.Or(arm.Model.ID, string(arm.Model.API)), Protocol: p.ProtocolFor(string(arm.Model.API)), System: arm.Prompt.System,
		State: path.Join(lines[len(lines)-2], stateFolder[1:]), Folder: installation.folderIn(env),
	}
	p.setContext(arm.Model.ContextSize())
	return p, nil
}

// setContext gives the program the size of its model's context, where 0 is unknown.
func (p *program) setContext(tokens int) {
	p.values.Sizes = p.SizesFor(agents.Sizes{Context: tokens, Output: cmp.Or(p.arm.Model.MaxTokens, p.arm.Model.OutputLimit())})
}

// clearState removes the files that would carry a conversation into the next ticket.
func (p *program) clearState(ctx context.Context) error {
	_, err := runInternal(ctx, p.env, "removing the agent's session files",
		sandbox.Command{Script: clearStateScript, Args: append([]string{stateFolder}, p.arm.Program.Forget...)})
	return err
}

func (p *program) writeFiles(ctx context.Context) error {
	files := map[string]string{agents.PromptFile: p.values.Prompt, agents.SystemFile: p.values.System}
	for name, text := range p.Files {
		files[name] = p.values.FillFile(text)
	}
	for name, text := range files {
		command := sandbox.Command{Script: writeScript, Args: []string{path.Join(p.values.State, name)}, Stdin: []byte(text)}
		if _, err := runInternal(ctx, p.env, "writing the agent's "+name, command); err != nil {
			return err
		}
	}
	return nil
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+([-+]\w+(\.\w+)*)?`)

// version asks the program for its version, or else uses the build of its installation.
func (p *program) version(ctx context.Context) (string, error) {
	name, version := string(p.arm.Agent), cmp.Or(p.arm.Program.Build, p.build)
	if p.arm.Agent == agents.Command && p.Program != "" {
		name = path.Base(p.Program)
	}
	if len(p.Version) > 0 {
		output, err := runInternal(ctx, p.env, "asking "+name+" for its version", p.invoke("/dev/null", p.Version))
		if err != nil {
			return "", err
		}
		first, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
		version = cmp.Or(versionNumber.FindString(output), first)
	}
	return fmt.Sprintf("%s %.80s", name, cmp.Or(version, "of unknown version")), nil
}

// agree makes sure that all workers run the same version, when the plan does not name a build.
func (p *program) agree(version string) error {
	if p.build == "" || p.arm.Program.Build != "" {
		return nil
	}
	first, err := p.env.Agree(p.arm.Digest(), version)
	if err != nil || first == version {
		return err
	}
	return &gateway.FatalError{Message: fmt.Sprintf("the agent of arm %s is %s on this worker, but was %s in its first trial, and trials of two versions are not pooled; "+
		"install the first on every worker, or change `name:` to start a new experiment", p.arm.Name, version, first)}
}

// command is the command that runs the agent on the ticket.
func (p *program) command() sandbox.Command {
	input, args := "/dev/null", p.Args
	if p.PromptOnStdin {
		input = path.Join(p.values.State, agents.PromptFile)
	}
	if p.values.Sizes.Context > 0 {
		args = slices.Concat(args, p.ContextArgs)
	}
	if p.values.System != "" {
		args = slices.Concat(args, p.SystemArgs)
	}
	command := p.invoke(input, slices.Concat(args, p.arm.Program.Args))
	if line := p.arm.Program.Line; line != "" {
		command.Script, command.Args = p.Program+line, nil
		if path.IsAbs(p.file) {
			command.Script, command.Args = `"$1"`+line, []string{p.file}
		}
	}
	return command
}

func (p *program) invoke(input string, args []string) sandbox.Command {
	var env []string
	layers := []map[string]string{p.Env, p.arm.Program.Env}
	if p.values.Sizes.Context > 0 {
		layers = slices.Insert(layers, 1, p.ContextEnv)
	}
	for _, variables := range layers {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			env = append(env, name+"="+p.values.Fill(variables[name]))
		}
	}
	return sandbox.Command{Script: runScript, Args: append([]string{input, p.file}, lists.Map(args, p.values.Fill)...), Env: env, MaxOutput: keptOutput}
}

// tail keeps the end of an output, where a program says why it failed, short enough to be stored.
func tail(output string) string {
	const most = 700
	if output = strings.TrimSpace(output); len(output) > most {
		return "..." + strings.ToValidUTF8(output[len(output)-most:], "")
	}
	return output
}
