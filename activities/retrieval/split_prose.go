package retrieval

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	frontMatter = regexp.MustCompile(`\A---\n(?s:.*?)\n---\n`)
	rdocHeading = regexp.MustCompile(`^(={1,6}) +(\S.*)`)

	// blocks parses only the blocks that can be a heading or hide one. Nothing nests, so it takes linear time.
	blocks = parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewCodeBlockParser(), 2),
		util.Prioritized(parser.NewATXHeadingParser(), 3),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 4),
		util.Prioritized(parser.NewParagraphParser(), 5),
	))
)

// splitMarkdown also splits plain text, whose headings are underlined.
func splitMarkdown(text string) []*section {
	text = text[len(frontMatter.FindString(text)):]
	source := []byte(text)
	o, done := newOutline(nil), 0
	for node := blocks.Parse(mdtext.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		heading, ok := node.(*ast.Heading)
		if !ok || heading.Lines().Len() == 0 {
			continue
		}
		lines := heading.Lines()
		first, last := lines.At(0), lines.At(lines.Len()-1)
		start := strings.LastIndexByte(text[:first.Start], '\n') + 1
		o.write(text[min(done, start):start])
		o.enter(heading.Level, text[first.Start:last.Stop])
		done = nextLine(text, last.Start)
		if underlined := !strings.Contains(text[start:first.Start], "#"); underlined {
			done = nextLine(text, done)
		}
	}
	o.write(text[done:])
	return o.sections
}

func nextLine(text string, from int) int {
	_, rest, _ := strings.Cut(text[from:], "\n")
	return len(text) - len(rest)
}

// splitRDoc splits at headings like "== Title", which go below the given ones.
func splitRDoc(headings []string, text string) []*section {
	o := newOutline(headings)
	for line := range strings.Lines(text) {
		if match := rdocHeading.FindStringSubmatch(line); match != nil {
			o.enter(len(match[1]), match[2])
		} else {
			o.write(line)
		}
	}
	return o.sections
}
