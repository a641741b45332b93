package experiments

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/agents"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type agentSpec struct {
	Bare     string            `yaml:",short"`
	Name     string            `yaml:"name" doc:"A known agent, such as claude-code or codex"`
	Command  []string          `yaml:"command" doc:"A program of your own, and its arguments"`
	Path     string            `yaml:"path" doc:"The program's file; by default found on PATH"`
	Folder   string            `yaml:"folder" doc:"The installation to show to the sandbox"`
	Args     []string          `yaml:"args" doc:"More arguments"`
	Env      map[string]string `yaml:"env" doc:"Variables; stored with the results, so no secrets"`
	Version  []string          `yaml:"version" doc:"Arguments that make it print its version"`
	Forget   []string          `yaml:"forget" doc:"Paths or globs removed after each ticket"`
	WebTools bool              `yaml:"web_tools" doc:"Allow tools that the provider runs, such as web search"`
}

// agentDraft says where an arm's agent, and the settings that depend on it, were written.
type agentDraft struct {
	at          configfile.Path
	builtinOnly configfile.Path // a key that only the built-in agent takes, set since the agent was chosen; or nil
}

// applyAgent replaces the agent whole: one program's arguments mean nothing to another.
func (f *File) applyAgent(draft *armDraft, settings settingsSpec, at configfile.Path) (err error) {
	if spec := settings.Agent; spec != nil {
		draft.agent = agentDraft{at: at.Key("agent")}
		if draft.arm.Agent, err = f.agentName(*spec, draft.agent.at); err != nil {
			return err
		}
		if draft.arm.Program, err = f.readProgram(*spec, draft.arm.Agent, draft.agent.at); err != nil {
			return err
		}
	}
	for _, key := range []string{"tools", "command_timeout", "context"} {
		if f.doc.Has(at.Key(key)) {
			draft.agent.builtinOnly = at.Key(key)
		}
	}
	return nil
}

func (f *File) agentName(spec agentSpec, at configfile.Path) (Agent, error) {
	names := append([]string{string(Builtin), string(Oracle), string(Nop)}, agents.Names()...)
	switch name := cmp.Or(spec.Bare, spec.Name); {
	case spec.Command != nil && (name != "" || spec.Path != "" || spec.Args != nil):
		return "", f.doc.Errorf(at.Key("command"), "command is the whole program with its arguments; remove name, path and args, or else command")
	case spec.Command != nil:
		return agents.Command, nil
	case name == "":
		return "", f.doc.Errorf(at, `the agent has no name; write one of %s, or "{command: ...}"`, strings.Join(names, ", "))
	case !slices.Contains(names, name):
		meant := name
		if i := slices.IndexFunc(names, func(full string) bool { return strings.HasPrefix(full, name) }); i >= 0 {
			meant = names[i] // "claude" is nearer in spelling to "oracle"
		}
		return "", f.doc.Errorf(at.Key("name"), `there is no agent %.60q, and a program of your own is written "{command: ...}"; %s`, name, configfile.Suggest(meant, names))
	case !Agent(name).Outside() && len(f.doc.Keys(at)) > 1:
		return "", f.doc.Errorf(at, `%s is not an outside program and takes no settings here; write "agent: %[1]s"`, name)
	default:
		return Agent(name), nil
	}
}

var plainWord = regexp.MustCompile(`^[\w./~+@-]+(\s|$)`)

func (f *File) readProgram(spec agentSpec, agent Agent, at configfile.Path) (program Program, err error) {
	if !agent.Outside() {
		return program, nil
	}
	program = Program{Command: spec.Command, Args: spec.Args, Env: spec.Env, Version: spec.Version, Forget: spec.Forget, WebTools: spec.WebTools}
	if len(spec.Command) == 1 && !f.doc.Has(at.Key("command").Index(0)) {
		line := strings.TrimSpace(spec.Command[0])
		first := strings.TrimSpace(plainWord.FindString(line))
		program.Command, program.Line = []string{first}, line[len(first):]
	}
	if err := f.checkProgram(program, at); err != nil {
		return program, err
	}
	if spec.Folder != "" {
		program.Location.Folder = f.doc.Absolute(spec.Folder)
		if hostpath.Holds(program.Location.Folder, f.Source()) {
			return program, f.doc.Errorf(at.Key("folder"), "this folder holds the experiment, which the agent must not read; give the agent a folder of its own")
		}
	}
	name := Arm{Agent: agent, Program: program}.Adapter().Program
	switch {
	case spec.Path != "":
		program.Location.Path = f.doc.Absolute(spec.Path)
	case strings.Contains(name, "/"):
		program.Location.Path = f.doc.Absolute(name)
	case agent != agents.Command || spec.Folder == "":
		// A program that is not on PATH may still be in the sandbox, which is checked before a run.
		if found, err := exec.LookPath(name); err == nil {
			program.Location.Path, program.Location.OnPath = found, true
		}
	}
	if program.Location == (Location{}) {
		return program, nil
	}
	install, err := agents.Inspect(program.Location.Path, program.Location.Folder)
	if err != nil {
		return program, f.doc.Errorf(at, "%w", err)
	}
	program.Build = install.Build
	return program, nil
}

func (f *File) checkProgram(program Program, at configfile.Path) error {
	if program.Command != nil && program.Line == "" && (len(program.Command) == 0 || program.Command[0] == "") {
		return f.doc.Errorf(at.Key("command"), `the command is empty; write it like command: [./my-agent, --task, "{{prompt}}"]`)
	}
	if found := agents.Placeholders(program.Line); len(found) > 0 {
		return f.doc.Errorf(at.Key("command"), `bash would read %s as code; write the command as a list of arguments, or use a variable such as "$NIGHTLAB_PROMPT_FILE"`, found[0])
	}
	if err := cmp.Or(f.checkEnv(program.Env, at), f.checkArguments(program.Command, at.Key("command")), f.checkArguments(program.Args, at.Key("args"))); err != nil {
		return err
	}
	for i, written := range program.Forget {
		if local := strings.TrimPrefix(written, "~/"); !filepath.IsLocal(local) || path.Clean(local) == "." || local == "~" {
			return f.doc.Errorf(at.Key("forget").Index(i), "cannot forget %q; name a path inside the workspace, or after ~/ inside the sandbox's home", written)
		}
	}
	return nil
}

func (f *File) checkEnv(env map[string]string, at configfile.Path) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || !variableName.MatchString(name) {
			return f.doc.Errorf(at.Key("env", name), "%.60q cannot name a variable; use letters, digits and _", name)
		}
		if err := agents.CheckPlaceholders(env[name]); err != nil {
			return f.doc.Errorf(at.Key("env", name), "%w", err)
		}
	}
	return nil
}

func (f *File) checkArguments(arguments []string, at configfile.Path) error {
	for i, argument := range arguments {
		if err := agents.CheckPlaceholders(argument); err != nil {
			return f.doc.Errorf(at.Index(i), "%w", err)
		}
	}
	return nil
}

// folderHint warns of an argument that names a file in the agent's folder, though the agent will look
// for it in the workspace. It is only a warning, since the workspace may have such a file too.
func (f *File) folderHint(program Program) string {
	folder := program.Location.Folder
	if folder == "" || len(program.Command) == 0 {
		return ""
	}
	words, inFolder := program.Command[1:], "{{folder}}"
	if program.Line != "" {
		words, inFolder = strings.Fields(program.Line), `"$NIGHTLAB_AGENT_DIR"`
	}
	for _, word := range lists.Filter(words, filepath.IsLocal) {
		for _, file := range []string{filepath.Join(folder, word), f.doc.Absolute(word)} {
			if name, inside := strings.CutPrefix(file, folder+"/"); inside && hostpath.IsFile(file) {
				return fmt.Sprintf("the agent starts in the workspace, and looks for %s there; for the file in its folder, write %s/%s", word, inFolder, name)
			}
		}
	}
	return ""
}

// agentWarnings lists each warning once, even if several arms inherit the setting.
func (f *File) agentWarnings() (lines []string) {
	for _, arm := range f.Settings() {
		if hint := f.folderHint(arm.Program); hint != "" {
			lines = append(lines, f.doc.Errorf(f.drafts[arm.Name].agent.at.Key("command"), "%s", hint).Error())
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// finishOutside checks an arm with an outside agent against its model.
func (f *File) finishOutside(arm *Arm, draft armDraft) error {
	// CommandTimeout stays set, because it also limits verify commands.
	arm.Tools, arm.CommandTimeout, arm.TrimContext = nil, defaultCommandTimeout, false
	if at := draft.agent.builtinOnly; at != nil {
		return f.doc.Errorf(at, "only the built-in agent has %s, and arm %q runs %s; move the key to the arms with the built-in agent, and set up %[3]s with its own args or env",
			at[len(at)-1], arm.Name, arm.Agent)
	}
	if arm.Model.Calls == TextCalls {
		return f.doc.Errorf(draft.agent.at, `only the built-in agent writes calls as text, and arm %q runs %s; give its model "calls: native"`, arm.Name, arm.Agent)
	}
	if apis := arm.Adapter().APIs(); arm.Model.API != Scripted && !slices.Contains(apis, string(arm.Model.API)) {
		return f.doc.Errorf(draft.model.at.Key("api"), `%s cannot speak %s, the api of arm %q's model; write "api: %s" with a server that has it, or choose another agent`,
			arm.Agent, arm.Model.API, arm.Name, apis[0])
	}
	return nil
}

// dropUnusedInstalls keeps this machine's copy of an agent out of the digests if every task runs in
// a container, and so uses the image's copy.
func (f *File) dropUnusedInstalls(experimentSpec) error {
	onHost := slices.ContainsFunc(f.Tasks, func(task tasks.Task) bool { return task.Container.Key() == "" })
	for i := range f.Arms {
		if program := &f.Arms[i].Program; program.Location.OnPath && !onHost {
			program.Location, program.Build = Location{}, ""
		}
	}
	return nil
}
