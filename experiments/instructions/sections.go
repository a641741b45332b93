package instructions

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Section is a heading with all that is under it.
type Section struct{ Name, Text string }

type heading struct {
	title        string
	level, start int
}

// Sections cuts Markdown at the highest level of heading that it has more than once. The opening is what comes before, such as a title.
// Names come from the headings, and differ from each other and from those taken.
func Sections(markdown string, taken ...string) (opening string, sections []Section) {
	all := headingsIn(markdown)
	level := 0
	for _, h := range all {
		repeated := slices.ContainsFunc(all, func(other heading) bool { return other.level == h.level && other.start != h.start })
		if repeated && (level == 0 || h.level < level) {
			level = h.level
		}
	}
	first := slices.IndexFunc(all, func(h heading) bool { return h.level == level })
	if first < 0 {
		return markdown, nil
	}
	starts := slices.DeleteFunc(all[first:], func(h heading) bool { return h.level > level })
	for n, h := range starts {
		end := len(markdown)
		if n+1 < len(starts) {
			end = starts[n+1].start
		}
		name := freeName(h.title, taken)
		sections, taken = append(sections, Section{name, markdown[h.start:end]}), append(taken, name)
	}
	if opening = markdown[:starts[0].start]; strings.TrimSpace(opening) == "" {
		opening = ""
	}
	return opening, sections
}

// Its last line would read as the underline of a heading.
var frontMatter = regexp.MustCompile(`(?s)\A---\n.*?\n---\n`)

func headingsIn(markdown string) (all []heading) {
	skipped := len(frontMatter.FindString(markdown))
	source := []byte(markdown[skipped:])
	for node := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		if h, ok := node.(*ast.Heading); ok && h.Lines().Len() > 0 {
			start := strings.LastIndexByte(markdown[:skipped+h.Lines().At(0).Start], '\n') + 1
			all = append(all, heading{string(h.Lines().Value(source)), h.Level, start})
		}
	}
	return all
}

var nameWord = regexp.MustCompile(`[\pL\pN][\pL\pM\pN]*`)

const maxNameWords, maxNameRunes = 4, 24

func freeName(title string, taken []string) string {
	words := strings.Join(nameWord.FindAllString(strings.ToLower(title), maxNameWords), "-")
	base := cmp.Or(strings.TrimRight(fmt.Sprintf("%.*s", maxNameRunes, words), "-"), "section")
	name := base
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
