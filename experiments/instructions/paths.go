// Package instructions knows the files in which a project instructs coding agents, such as AGENTS.md.
package instructions

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Usual is the file that most agents read.
const Usual = "AGENTS.md"

// mainFiles each hold all the instructions for a folder. An agent whose own file is missing gets a copy of the first that is there.
// Letter case counts, since docs/agents.md is an ordinary page.
var mainFiles = []string{
	Usual, "CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.override.md", "AGENTS.MD", "CLAUDE.MD", "CLAUDE.local.md",
	"GEMINI.md", ".github/copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules",
}

// Every file in one of these folders is an instruction file.
var ruleFolders = []string{".claude/rules", ".cursor/rules", ".github/instructions", ".windsurf/rules", ".clinerules"}

// Scope gives the folder that an instruction file applies to: "." for the whole project, and "" for any other file.
func Scope(name string) string {
	padded, start := "/"+name+"/", -1
	for _, known := range slices.Concat(mainFiles, ruleFolders) {
		at := strings.LastIndex(padded, "/"+known+"/")
		whole := at+len(known)+len("//") == len(padded)
		if at >= 0 && (whole || slices.Contains(ruleFolders, known)) && (start < 0 || at < start) {
			start = at
		}
	}
	if start < 0 {
		return ""
	}
	return path.Clean(name[:start])
}

// IsFile reports whether a clean path in a workspace is an instruction file.
func IsFile(name string) bool { return Scope(name) != "" }

// Find lists the instruction files and links in a stored workspace. It stays out of the ignored
// folders and of other repositories, where installed packages have files of their own. ignored may be nil.
func Find(store *filetree.Store, workspace filetree.ID, ignored filetree.Skip) (names []string, err error) {
	err = store.Walk(workspace, func(name string, e filetree.Entry) (bool, error) {
		if e.Kind != filetree.Folder {
			if IsFile(name) {
				names = append(names, name)
			}
			return false, nil
		}
		if ignored != nil && ignored(name, true) {
			return false, nil
		}
		entries, err := store.List(e.ID())
		return filetree.Find(entries, ".git").Kind == 0, err
	})
	return names, err
}
