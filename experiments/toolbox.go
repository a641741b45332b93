package experiments

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The tools that the built-in agent has only if its arm asks for them.
const (
	SearchTool = "search_code"
	SkillTool  = "skill"
)

// The kinds of thing in a toolbox. Records name each thing KIND:NAME.
const (
	SkillItem  = "skill:"
	FileItem   = "file:"
	ToolItem   = "tool:"
	ServerItem = "mcp:"
)

// InstructionsItem names an arm's instruction files in records, all as one thing.
const InstructionsItem = "instructions"

// Toolbox is what an arm gives its agent to work with. Each list is sorted by name.
type Toolbox struct {
	Skills   []Skill       `json:"skills,omitempty"`
	Files    []GivenFile   `json:"files,omitempty"`
	Commands []CommandTool `json:"commands,omitempty"`
	Servers  []Server      `json:"mcp,omitempty"`
}

// SkillFile holds a skill's front matter and instructions.
const SkillFile = "SKILL.md"

// Skill is a stored folder with a SkillFile.
type Skill struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Folder      filetree.ID `json:"content"`
}

// GivenName is the name of the one file in a GivenFile's stored folder.
const GivenName = "file"

// GivenFile is a file that is in the workspace only while the agent works.
type GivenFile struct {
	Path   string      `json:"path"`
	Folder filetree.ID `json:"content"`
	Text   string      `json:"-"` // of a prose file that was just loaded, for showing
}

// IsProse reports whether the file is meant to be read. Any other file, such as a
// configuration file, may have an effect without the model seeing it.
func (g GivenFile) IsProse() bool { return strings.EqualFold(path.Ext(g.Path), ".md") }

// CommandTool is a tool that runs a bash script.
type CommandTool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Parameters  []Parameter `json:"parameters,omitempty"`
	Run         string      `json:"run"`
}

// Parameter is one argument of a CommandTool.
type Parameter struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Integer     bool   `json:"integer,omitempty"`
	Optional    bool   `json:"optional,omitempty"`
}

// Variable names the environment variable that holds the argument while the script runs.
func (p Parameter) Variable() string { return "ARG_" + strings.ToUpper(p.Name) }

// Server is an MCP server that speaks on its standard input and output.
type Server struct {
	Name    string            `json:"name"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
}

// Prefix is the start of the name of each of the server's tools.
func (s Server) Prefix() string { return s.Name + "__" }

// Has reports whether a tool's name is one of this server's.
func (s Server) Has(tool string) bool { return strings.HasPrefix(tool, s.Prefix()) }

// HasFile reports whether a path in the workspace is one of the arm's files.
func (t Toolbox) HasFile(name string) bool {
	return slices.ContainsFunc(t.Files, func(file GivenFile) bool { return file.Path == name })
}

// InstructionFiles lists the paths of those of the arm's files that instruct agents.
func (t Toolbox) InstructionFiles() []string {
	return lists.Filter(lists.Map(t.Files, func(file GivenFile) string { return file.Path }), instructions.IsFile)
}

// NonProse returns the files that can have an effect without the model seeing them.
func (t Toolbox) NonProse() Toolbox {
	var silent Toolbox
	for _, file := range t.Files {
		if !file.IsProse() {
			silent.Files = append(silent.Files, file)
		}
	}
	return silent
}

// Items gives the digest of each thing that the arm adds to the usual tools, by KIND:NAME.
func (a Arm) Items() map[string]string {
	items := map[string]string{}
	for _, skill := range a.Toolbox.Skills {
		items[SkillItem+skill.Name] = digest.Of(skill)
	}
	for _, file := range a.Toolbox.Files {
		items[FileItem+file.Path] = digest.Of(file)
	}
	for _, command := range a.Toolbox.Commands {
		items[ToolItem+command.Name] = digest.Of(command)
	}
	for _, server := range a.Toolbox.Servers {
		items[ServerItem+server.Name] = digest.Of(server)
	}
	if slices.Contains(a.Tools, SearchTool) {
		items[ToolItem+SearchTool] = SearchTool
	}
	if len(a.Instructions.Files) > 0 {
		items[InstructionsItem] = digest.Of(a.Instructions.Files)
	}
	return items
}

// itemChanges names the Items that the model is meant to see, and that the control lacks.
func (a Arm) itemChanges(control Arm) []string {
	var names []string
	theirs, silent := control.Items(), Arm{Toolbox: a.Toolbox.NonProse()}.Items()
	for name, own := range a.Items() {
		if own != theirs[name] && silent[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// toolNames lists the arm's tools, except those of MCP servers, which are known only at run time.
func (a Arm) toolNames() []string {
	names := slices.Concat(a.Tools, lists.Map(a.Toolbox.Commands, func(c CommandTool) string { return c.Name }))
	if len(a.Toolbox.Skills) > 0 {
		names = append(names, SkillTool)
	}
	return names
}

// hasTool accepts any name with an MCP server's prefix. Those are checked against the server before a run.
func (a Arm) hasTool(name string) bool {
	return slices.Contains(a.toolNames(), name) || slices.ContainsFunc(a.Toolbox.Servers, func(s Server) bool { return s.Has(name) })
}

// Uses counts the calls that used each of the arm's Items, and each tool of its servers.
// A call that was malformed, denied or never reached used nothing.
func (a Arm) Uses(done *transcript.Transcript) map[string]int {
	items, uses := a.Items(), map[string]int{}
	if len(items) == 0 {
		return nil
	}
	for _, turn := range done.Turns {
		for _, call := range turn.Calls {
			if !call.Ran() {
				continue
			}
			if items[ToolItem+call.Tool] != "" {
				uses[ToolItem+call.Tool]++
			}
			for _, name := range a.usedBy(call) {
				uses[name]++
			}
		}
	}
	return uses
}

func (a Arm) usedBy(call transcript.Call) (names []string) {
	t := a.Toolbox
	named := call.Path() + "\n" + call.Command() + "\n" + t.commandOf(call.Tool)
	if slices.ContainsFunc(a.Instructions.Files.Paths(), func(name string) bool { return mentions(named, name) }) {
		names = append(names, InstructionsItem)
	}
	for _, skill := range t.Skills {
		loaded := transcript.Kind(call.Tool) == SkillTool && strings.Contains(call.Arguments, `"`+skill.Name+`"`)
		if loaded || mentions(named, "skills/"+skill.Name) {
			names = append(names, SkillItem+skill.Name)
		}
	}
	for _, file := range t.Files {
		if mentions(named, file.Path) {
			names = append(names, FileItem+file.Path)
		}
	}
	for _, server := range t.Servers {
		if server.Has(call.Tool) {
			names = append(names, ServerItem+server.Name, ToolItem+call.Tool)
		}
	}
	return names
}

// commandOf returns the command that runs a toolbox tool, or "" for any other tool.
func (t Toolbox) commandOf(tool string) string {
	for _, command := range t.Commands {
		if command.Name == tool {
			return command.Run
		}
	}
	for _, server := range t.Servers {
		if server.Has(tool) {
			return strings.Join(server.Command, " ")
		}
	}
	return ""
}

var wordBreaks = strings.NewReplacer(" ", "/", "\n", "/", "\t", "/", `"`, "/", "'", "/", ";", "/", "|", "/", "&", "/", "<", "/", ">", "/", "(", "/", ")", "/", "=", "/")

// mentions reports whether a command holds the path, and not merely a longer name.
func mentions(command, name string) bool {
	return strings.Contains("/"+wordBreaks.Replace(command)+"/", "/"+wordBreaks.Replace(name)+"/")
}
