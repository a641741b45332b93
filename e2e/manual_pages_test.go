package e2e

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// manualPage is what can be checked in a Markdown file.
type manualPage struct {
	path         string
	blocks       []codeBlock
	spans, links []passage
	anchors      map[string]bool
}

type passage struct {
	line int
	text string
}

// codeBlock has the mark of the comment just above it, which readers do not see:
//
//	<!-- not run: WHY -->    the block is not run or loaded; its nightlab commands are still parsed
//	<!-- given: demo -->     start in the folder of `nightlab init`, after a run of its experiment
//	<!-- given: examples --> start beside a copy of examples/
//	<!-- exits: N -->        the block ends with this code, not 0
//	<!-- append to: FILE --> the reader adds the block to this file
//	<!-- part of: KIND -->   the YAML belongs to a task, ticket or script, not to an experiment
//
// A text block that comes next after a shell block is its output.
type codeBlock struct {
	passage
	language    string
	mark, value string
}

var (
	markComment = regexp.MustCompile(`^<!-- (not run|given|exits|append to|part of): (\S.*) -->`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func parsePage(path string, source []byte) *manualPage {
	page := &manualPage{path: path, anchors: map[string]bool{}}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	page.collect(root, source)
	return page
}

func (m *manualPage) collect(node ast.Node, source []byte) {
	at := func(text string) passage {
		return passage{1 + bytes.Count(source[:max(node.Pos(), 0)], []byte("\n")), text}
	}
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		block := codeBlock{passage: at(string(node.Lines().Value(source))), language: string(node.Language(source))}
		if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
			if mark := markComment.FindSubmatch(comment.Lines().Value(source)); mark != nil {
				block.mark, block.value = string(mark[1]), string(mark[2])
			}
		}
		m.blocks = append(m.blocks, block)
	case *ast.CodeSpan:
		m.spans = append(m.spans, at(plainText(node, source)))
	case *ast.Link:
		m.links = append(m.links, at(string(node.Destination)))
	case *ast.Image:
		m.links = append(m.links, at(string(node.Destination)))
	case *ast.Heading:
		m.addAnchor(plainText(node, source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		m.collect(child, source)
	}
}

// addAnchor names a heading as GitHub does.
func (m *manualPage) addAnchor(heading string) {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; m.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	m.anchors[anchor] = true
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}

func (b codeBlock) isShell() bool {
	return b.language == "sh" || b.language == "bash" || b.language == "shell" || b.language == "console"
}
