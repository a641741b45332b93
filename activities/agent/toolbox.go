package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// Linux refuses a variable of 128 KiB.
	maxArgumentBytes = 100 << 10
	maxSkillOutput   = 256 << 10

	skillsLead = "You have these skills. When one fits the work, load it with the skill tool before you begin, and follow it."
	loadScript = `cd -- "$HOME/$1" && printf 'The files of this skill are in %s\n\n' "$PWD" && cat ` + experiments.SkillFile

	// The search skips what git ignores where there is a repository. Both programs exit with 1 for no match.
	searchScript = `[ -e "$2" ] || { printf '%s: no such file or folder\n' "$2"; exit 1; }
if git -C "$2" rev-parse --git-dir >/dev/null 2>&1 && [[ $2 != /* && $2 != ..* ]] && ! git check-ignore -q -- "$2"
then git --literal-pathspecs -c core.quotePath=off grep --untracked --no-color -nIE -e "$1" -- "$2"
else grep -rnHIE -e "$1" -- "$2"
fi | cut -c -300 | sed -e '201{s/.*/[more matches follow; narrow the search]/;q;}'
case ${PIPESTATUS[0]} in 0|141) ;; 1) echo "No matches.";; *) exit 2;; esac`
)

var codeSearchTool = tool{run: searchCode, readOnly: true, Tool: gateway.Tool{
	Name:        experiments.SearchTool,
	Description: "Find lines in the project's text files. Each match is shown as file:line:text.",
	Parameters: []gateway.Parameter{
		{Name: "pattern", Description: "An extended regular expression"},
		{Name: "path", Description: "A file or folder to search; default the whole project", Optional: true},
	},
}}

func searchCode(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
	pattern, under := arguments.Get("pattern").Str, cmp.Or(arguments.Get("path").Str, ".")
	if pattern == "" || max(len(pattern), len(under)) > maxPathBytes {
		return refusal("The pattern and the path must have 1 to %d bytes.", maxPathBytes), nil
	}
	return sh.run(ctx, sandbox.Command{Script: searchScript, Args: []string{pattern, under}})
}

// declaredTools are those that the arm's skills and commands call for.
func declaredTools(arm experiments.Arm) []tool {
	declared := lists.Map(arm.Toolbox.Commands, commandTool)
	if len(arm.Toolbox.Skills) > 0 {
		declared = append(declared, skillTool(arm))
	}
	return declared
}

func skillTool(arm experiments.Arm) tool {
	names := lists.Map(arm.Toolbox.Skills, func(skill experiments.Skill) string { return skill.Name })
	load := func(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
		name := arguments.Get("name").Str
		if !slices.Contains(names, name) {
			return refusal("There is no such skill. The skills are %s.", strings.Join(names, ", ")), nil
		}
		return sh.run(ctx, sandbox.Command{Script: loadScript, Args: []string{skillFolder(arm, name)}, MaxOutput: maxSkillOutput})
	}
	return tool{run: load, readOnly: true, Tool: gateway.Tool{
		Name: experiments.SkillTool, Description: "Load a skill's instructions.", Parameters: []gateway.Parameter{{Name: "name"}},
	}}
}

// commandTool hands arguments over as variables, so that they are never read as code.
func commandTool(declared experiments.CommandTool) tool {
	run := func(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
		command := sandbox.Command{Script: declared.Run}
		for _, parameter := range declared.Parameters {
			value := arguments.Get(parameter.Name).String()
			if len(value) > maxArgumentBytes {
				return refusal("The argument %s is over %d KiB.", parameter.Name, maxArgumentBytes>>10), nil
			}
			command.Env = append(command.Env, parameter.Variable()+"="+value)
		}
		return sh.run(ctx, command)
	}
	parameters := lists.Map(declared.Parameters, func(p experiments.Parameter) gateway.Parameter {
		return gateway.Parameter{Name: p.Name, Description: p.Description, Integer: p.Integer, Optional: p.Optional}
	})
	return tool{run: run, Tool: gateway.Tool{Name: declared.Name, Description: declared.Description, Parameters: parameters}}
}

// system is the built-in agent's system prompt. It includes AGENTS.md and the list of skills, which outside agents find themselves.
func (job Job) system() (string, error) {
	parts := []string{cmp.Or(job.Arm.Prompt.System, systemPrompt)}
	for _, file := range job.Arm.Toolbox.Files {
		if file.Path == instructions.Usual {
			text, err := job.Store.ReadFile(file.Folder, experiments.GivenName)
			if err != nil {
				return "", err
			}
			parts = append(parts, quotedInstructions(strings.TrimSpace(string(text))))
		}
	}
	if text := job.Arm.Instructions.Files.ForPrompt(); text != "" {
		parts = append(parts, quotedInstructions(text))
	}
	if skills := job.Arm.Toolbox.Skills; len(skills) > 0 {
		lines := lists.Map(skills, func(s experiments.Skill) string { return fmt.Sprintf("- %s: %s", s.Name, s.Description) })
		parts = append(parts, skillsLead+"\n"+strings.Join(lines, "\n"))
	}
	return strings.Join(parts, "\n\n"), nil
}

// toolboxChanges is what the first request should hold of the arm's toolbox.
func (job Job) toolboxChanges(offered []tool) (changes []gateway.Change, err error) {
	box, items := job.Arm.Toolbox, job.Arm.Items()
	changes = instructionChanges(job.Arm.Instructions.Files)
	for _, skill := range box.Skills {
		// Codex may list a skill by its file alone.
		for _, text := range []string{sample(skill.Description), "/" + skill.Name + "/" + experiments.SkillFile} {
			changes = append(changes, gateway.Change{Name: experiments.SkillItem + skill.Name, Text: text})
		}
	}
	for _, file := range lists.Filter(box.Files, experiments.GivenFile.IsProse) {
		text, err := job.Store.ReadFile(file.Folder, experiments.GivenName)
		if err != nil {
			return nil, err
		}
		changes = append(changes, gateway.Change{Name: experiments.FileItem + file.Path, Text: sample(string(text))})
	}
	for _, t := range offered {
		server := slices.IndexFunc(box.Servers, func(s experiments.Server) bool { return s.Has(t.Name) })
		if server >= 0 {
			changes = append(changes, gateway.Change{Name: experiments.ServerItem + box.Servers[server].Name, Tool: t.Name})
		}
		if server >= 0 || items[experiments.ToolItem+t.Name] != "" {
			changes = append(changes, gateway.Change{Name: experiments.ToolItem + t.Name, Tool: t.Name})
		}
	}
	return changes, nil
}

// sample picks a piece of a text to look for in a request: the start of its longest run without
// markup or line breaks. Outside agents escape, rewrap and shorten the rest.
func sample(text string) string {
	stretches := append(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("\n<>&\"'", r) }), "")
	return strings.TrimSpace(fmt.Sprintf("%.100s", slices.MaxFunc(stretches, func(a, b string) int { return len(a) - len(b) })))
}
