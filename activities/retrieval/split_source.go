package retrieval

import (
	"regexp"
	"slices"
	"strings"
)

// language says how to find comments and definitions. Indentation gives their nesting.
type language struct {
	marker     string         // begins a comment of one line
	blocks     [][2]string    // what opens and closes a longer one
	definition *regexp.Regexp // its groups make up the name
	docstrings bool           // a block is a string, and describes the definition above it
}

var (
	cComments = [][2]string{{"/**", "*/"}, {"/*", "*/"}}

	ruby = language{"#", [][2]string{{"=begin", "=end"}}, regexp.MustCompile(
		`^(?:(?:class|module) +([A-Z][\w:]*)|(?:\w+ +)?def +(?:self\.)?([^\s(;]+)|(?:\w*attr\w*|alias\w*)[ (]+:(\w+)|([A-Z]\w*) *= )`), false}
	python = language{"#", [][2]string{{`"""`, `"""`}, {`r"""`, `"""`}, {`'''`, `'''`}}, regexp.MustCompile(
		`^(?:class|def|async def) +(\w+)`), true}
	golang = language{"//", cComments, regexp.MustCompile(
		`^(?:func +\((?:\w+ +)?\*?(\w+)[^)]*\) *(\w+)|(?:func|type|var|const|package) +(\w+))`), false}
	javascript = language{"//", cComments, regexp.MustCompile(
		`^(?:(?:export|default|declare|abstract|async|static|public|private|protected|get|set) +)*` +
			`(?:(?:function\*?|class|interface|type|enum|const|let|var) +([\w$]+)|([\w$.]+) *[=:] *(?:async +)?function\b|([\w$]+)\((?:[^()]*\)(?::.*| *\{)|)$)`), false}

	// directive matches comments that are meant for tools.
	directive = regexp.MustCompile(`^(?:!|go:|nolint|eslint|rubocop:|frozen_string_literal|-\*-|:\w+:$|--$|\+\+$)`)
)

// split keeps a file's comments, each with the first line of the definition that it describes.
func (l language) split(text string) []*section {
	o := newOutline(nil)
	var comment strings.Builder
	var signature string // of the current definition, until a comment shows it to be documented
	flush := func() {
		if strings.TrimSpace(comment.String()) != "" {
			o.write(signature + comment.String() + "\n")
			signature = ""
		}
		comment.Reset()
	}
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		line := strings.TrimSpace(lines[0])
		// A line that begins with ")" goes on with a signature.
		if line != "" && !strings.HasPrefix(line, ")") && indent(lines[0]) <= o.current().level {
			flush()
			o.leave(indent(lines[0]))
			signature = ""
		}
		if words, used := l.comment(lines); used > 0 {
			comment.WriteString(words)
			lines = lines[used:]
			if l.docstrings && !strings.HasPrefix(line, l.marker) {
				flush()
			}
			continue
		}
		if name := l.defines(line); name != "" {
			o.enter(indent(lines[0]), name)
			signature = clip(line, 2*maxHeadingBytes) + "\n"
		}
		if !strings.HasPrefix(line, "@") { // a decorator stands between a comment and its definition
			flush()
		}
		lines = lines[1:]
	}
	flush()
	var sections []*section
	for _, s := range o.sections {
		sections = append(sections, splitRDoc(s.headings, string(s.text))...)
	}
	return sections
}

func (l language) defines(line string) string {
	match := l.definition.FindStringSubmatch(clip(line, 2*maxHeadingBytes))
	if match == nil {
		return ""
	}
	return strings.Join(slices.DeleteFunc(match[1:], func(group string) bool { return group == "" }), ".")
}

// comment reads the comment that the lines begin with, and says how many it used.
func (l language) comment(lines []string) (words string, used int) {
	first := strings.TrimSpace(lines[0])
	if strings.HasPrefix(first, l.marker) {
		words = strings.TrimPrefix(strings.TrimLeft(first, l.marker), " ")
		if directive.MatchString(words) {
			return "", 1
		}
		return words + "\n", 1
	}
	for _, block := range l.blocks {
		if rest, ok := strings.CutPrefix(first, block[0]); ok && first != "/**/" {
			return blockComment(rest, lines, block[1])
		}
	}
	// The end of a Python string that began in mid-line must not be taken for the start of a docstring.
	if _, rest, ok := strings.Cut(first, `"""`); ok && !strings.Contains(rest, `"""`) && l.docstrings {
		_, used = blockComment(rest, lines, `"""`)
	}
	return "", used
}

// blockComment reads from rest, which ends the first line, to the closer.
func blockComment(rest string, lines []string, closer string) (words string, used int) {
	var text strings.Builder
	for used = 1; ; used++ {
		line, _, closed := strings.Cut(rest, closer)
		if starred, ok := strings.CutPrefix(line, " *"); ok && closer == "*/" {
			line = starred
		}
		text.WriteString(strings.TrimRight(strings.TrimPrefix(line, " "), " ") + "\n")
		if closed || used == len(lines) {
			return strings.Trim(text.String(), "\n") + "\n", used
		}
		rest = lines[used][min(indent(lines[0]), indent(lines[used])):]
	}
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
