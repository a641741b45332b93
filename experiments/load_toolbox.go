package experiments

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// toolboxSpec is part of settingsSpec. A key that is written replaces the inherited one whole.
type toolboxSpec struct {
	Skills   []string              `yaml:"skills" doc:"Folders that each hold a SKILL.md"`
	Files    map[string]string     `yaml:"files" doc:"Files to give the agent, as DESTINATION: SOURCE"`
	Commands []commandSpec         `yaml:"commands" doc:"Tools that run a command"`
	Servers  map[string]serverSpec `yaml:"mcp" doc:"MCP servers, by name"`
}

type commandSpec struct {
	Name        string                   `yaml:"name,required" doc:"The tool's name"`
	Description string                   `yaml:"description,required" doc:"What the model is told"`
	Parameters  map[string]parameterSpec `yaml:"parameters" doc:"Its parameters, by name"`
	Run         string                   `yaml:"run,required" doc:"Bash; the argument NAME is in $ARG_NAME"`
}

type parameterSpec struct {
	Bare        string `yaml:",short"`
	Description string `yaml:"description" doc:"What the model is told"`
	Type        string `yaml:"type" oneof:"string integer" doc:"The type of its value"`
	Optional    bool   `yaml:"optional" doc:"It may be left out"`
}

type serverSpec struct {
	Command []string          `yaml:"command,required" doc:"The program and its arguments"`
	Env     map[string]string `yaml:"env" doc:"Variables for the server"`
}

// toolboxDraft says where each key of an arm's toolbox was written.
type toolboxDraft struct{ skills, files, commands, servers configfile.Path }

var (
	plainName  = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	serverName = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)
)

// Model APIs limit a tool's name to 64 characters, and an MCP server's name is a prefix of its tools' names.
const (
	maxToolName   = 64
	maxServerName = 24
)

func (f *File) applyToolbox(draft *armDraft, spec toolboxSpec, at configfile.Path) error {
	box, places := &draft.arm.Toolbox, &draft.toolbox
	var skillsErr, filesErr, commandsErr, serversErr error
	if spec.Skills != nil {
		places.skills = at.Key("skills")
		box.Skills, skillsErr = f.readSkills(spec.Skills, places.skills)
	}
	if spec.Files != nil {
		places.files = at.Key("files")
		box.Files, filesErr = f.readGivenFiles(spec.Files, places.files)
	}
	if spec.Commands != nil {
		places.commands = at.Key("commands")
		box.Commands, commandsErr = f.readCommands(spec.Commands, places.commands)
	}
	if spec.Servers != nil {
		places.servers = at.Key("mcp")
		box.Servers, serversErr = f.readServers(spec.Servers, places.servers)
	}
	return cmp.Or(skillsErr, filesErr, commandsErr, serversErr)
}

func (f *File) readGivenFiles(written map[string]string, at configfile.Path) (files []GivenFile, err error) {
	for _, destination := range slices.Sorted(maps.Keys(written)) {
		file, at := GivenFile{Path: path.Clean(destination)}, at.Key(destination)
		if !filepath.IsLocal(destination) || file.Path == "." || strings.HasPrefix(destination, "~/") || strings.HasSuffix(destination, "/") ||
			strings.ContainsFunc(destination, unicode.IsControl) || slices.Contains(strings.Split(file.Path, "/"), ".git") {
			return nil, f.doc.Errorf(at, `cannot put a file at %.80q; name a file inside the workspace and outside .git, as in "AGENTS.md: guides/short.md"`, destination)
		}
		for _, other := range files {
			if strings.HasPrefix(file.Path+"/", other.Path+"/") || strings.HasPrefix(other.Path, file.Path+"/") {
				return nil, f.doc.Errorf(at, "%s and %s cannot both be files; remove one", other.Path, file.Path)
			}
		}
		content, executable, err := f.readGiven(file, written[destination], at)
		if err != nil {
			return nil, err
		}
		if f.store == nil {
			continue
		}
		if file.Folder, err = f.store.ImportFile(GivenName, content, executable); err != nil {
			return nil, err
		}
		if file.IsProse() {
			file.Text = secrets.MaskText(string(content))
		}
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b GivenFile) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

func (f *File) readGiven(file GivenFile, source string, at configfile.Path) (content []byte, executable bool, err error) {
	if file.IsProse() {
		text, err := f.readNamed(source, at)
		return []byte(text), false, err
	}
	f.named = append(f.named, f.doc.Absolute(source))
	if content, err = configfile.ReadBytes(f.doc.Resolve(source), MaxGivenBytes); err != nil {
		return nil, false, f.doc.Errorf(at, "%w", err)
	}
	info, err := os.Stat(f.doc.Resolve(source))
	return content, err == nil && info.Mode()&0o100 != 0, err
}

func (f *File) readCommands(written []commandSpec, at configfile.Path) (commands []CommandTool, err error) {
	taken := append(slices.Clone(choosableTools), SkillTool, "search_docs")
	for i, spec := range written {
		at := at.Index(i)
		command := CommandTool{Name: spec.Name, Description: strings.TrimSpace(spec.Description), Run: strings.TrimSpace(spec.Run)}
		switch {
		case !plainName.MatchString(spec.Name) || len(spec.Name) > maxToolName:
			return nil, f.doc.Errorf(at.Key("name"), "%.80q cannot name a tool; use up to %d lower-case letters, digits and single _, as in run_tests", spec.Name, maxToolName)
		case slices.Contains(taken, transcript.Kind(spec.Name)):
			return nil, f.doc.Errorf(at.Key("name"), "the name %q belongs to another tool; choose a new one", spec.Name)
		case command.Run == "" || command.Description == "":
			return nil, f.doc.Errorf(at, "tool %s needs a description for the model and a command to run; fill in both", spec.Name)
		}
		if command.Parameters, err = f.readParameters(spec, at); err != nil {
			return nil, err
		}
		taken, commands = append(taken, spec.Name), append(commands, command)
	}
	slices.SortFunc(commands, func(a, b CommandTool) int { return cmp.Compare(a.Name, b.Name) })
	return commands, nil
}

func (f *File) readParameters(command commandSpec, at configfile.Path) (parameters []Parameter, err error) {
	for _, name := range slices.Sorted(maps.Keys(command.Parameters)) {
		spec := command.Parameters[name]
		parameter := Parameter{Name: name, Description: cmp.Or(spec.Bare, spec.Description), Integer: spec.Type == "integer", Optional: spec.Optional}
		if !plainName.MatchString(name) {
			return nil, f.doc.Errorf(at.Key("parameters", name), "%.80q cannot name a parameter; use lower-case letters, digits and single _", name)
		}
		if strings.Contains(strings.ReplaceAll(command.Run, " ", ""), "{{"+name+"}}") {
			return nil, f.doc.Errorf(at.Key("run"), `arguments are never pasted into the command; write "$%s" in place of {{%s}}`, parameter.Variable(), name)
		}
		parameters = append(parameters, parameter)
	}
	return parameters, nil
}

func (f *File) readServers(written map[string]serverSpec, at configfile.Path) (servers []Server, err error) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		at, server := at.Key(name), Server{Name: name, Command: written[name].Command, Env: written[name].Env}
		if !serverName.MatchString(name) || len(name) > maxServerName {
			return nil, f.doc.Errorf(at, "%.80q cannot name a server; use up to %d lower-case letters, digits and single - or _", name, maxServerName)
		}
		if len(server.Command) == 0 || server.Command[0] == "" {
			return nil, f.doc.Errorf(at.Key("command"), "the command is empty; write it like command: [python3, server.py]")
		}
		if !f.doc.Has(at.Key("command").Index(0)) {
			server.Command = []string{"bash", "-c", server.Command[0]}
		}
		if err := f.checkEnv(server.Env, at); err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// checkToolbox refuses what the arm's agent cannot be given.
func (f *File) checkToolbox(arm Arm, at toolboxDraft) error {
	const onlyBuiltin = "only the built-in agent can be given %s, and arm %q runs %s; move the key to the arms with the built-in agent, and set up %[3]s with files: and its own args"
	switch box := arm.Toolbox; {
	case box.HasFile(arm.Notes):
		return f.doc.Errorf(at.files.Key(arm.Notes), "%s is also the notes of arm %q, which would be lost after each ticket; rename one", arm.Notes, arm.Name)
	case !arm.Agent.Outside():
		return nil
	case len(box.Commands) > 0:
		return f.doc.Errorf(at.commands, onlyBuiltin, "command tools", arm.Name, arm.Agent)
	case len(box.Servers) > 0:
		return f.doc.Errorf(at.servers, onlyBuiltin, "MCP servers", arm.Name, arm.Agent)
	case len(box.Skills) > 0 && arm.Adapter().Skills == "":
		return f.doc.Errorf(at.skills, `%s has no skills; write "skills: []" in arm %q, and give it the text with prompt.append or files`, arm.Agent, arm.Name)
	}
	return nil
}

// inToolOrder gives tools one order, so that reordering a list changes no digest.
func inToolOrder(written []string) []string {
	own := slices.DeleteFunc(slices.Clone(choosableTools), func(tool string) bool { return !slices.Contains(written, tool) })
	others := slices.DeleteFunc(slices.Sorted(slices.Values(written)), func(tool string) bool { return slices.Contains(own, tool) })
	return append(own, slices.Compact(others)...)
}
