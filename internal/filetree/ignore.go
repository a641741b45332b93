package filetree

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// IgnoreFile is the name of git's per-folder list of patterns.
const IgnoreFile = ".gitignore"

// Ignore is a set of gitignore patterns, by the folder that they apply in.
// The top folder is "".
type Ignore map[string][]pattern

type pattern struct {
	glob                       string
	negated, dirOnly, anyDepth bool
}

// Add parses the text of a folder's .gitignore file. Later patterns win.
func (g Ignore) Add(dir, text string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if p := parsePattern(strings.TrimRight(line, "\r\n")); p.glob != "" {
			g[dir] = append(g[dir], p)
		}
	}
}

// literalBraces turns off the {a,b} syntax, which git does not have.
var literalBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parsePattern(line string) (p pattern) {
	if strings.HasPrefix(line, "#") {
		return p
	}
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anyDepth = !strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside the folder, but not the folder
	}
	p.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
	return p
}

// Matches reports whether git would ignore a slash-separated path.
func (g Ignore) Matches(path string, isDir bool) bool {
	for i := range len(path) {
		if path[i] == '/' && g.matchesLast(path[:i], true) {
			return true
		}
	}
	return g.matchesLast(path, isDir)
}

// matchesLast is Matches for a path whose parents are not ignored. The nearest .gitignore wins.
func (g Ignore) matchesLast(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for cut := len(path); cut >= 0; {
		cut = strings.LastIndexByte(path[:cut], '/')
		for _, p := range slices.Backward(g[path[:max(cut, 0)]]) {
			subject := path[cut+1:]
			if p.anyDepth {
				subject = name
			}
			if (isDir || !p.dirOnly) && doublestar.MatchUnvalidated(p.glob, subject) {
				return !p.negated
			}
		}
	}
	return false
}
