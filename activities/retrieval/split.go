package retrieval

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxPassageBytes bounds a passage's text.
	MaxPassageBytes = 1200

	maxHeadingBytes = 120
	maxHeadings     = 8 // the innermost are kept
)

// section is the text under one heading or definition, without that of those below it.
type section struct {
	headings []string
	text     []byte
}

type splitter func(text string) []*section

// splitterFor returns nil for a kind of file that is not read.
func splitterFor(name string) splitter {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", "":
		return splitMarkdown
	case ".rdoc", ".adoc":
		return func(text string) []*section { return splitRDoc(nil, text) }
	case ".html", ".htm", ".xhtml":
		return splitHTML
	case ".rb", ".rake":
		return ruby.split
	case ".py", ".pyi":
		return python.split
	case ".go":
		return golang.split
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx":
		return javascript.split
	}
	return nil
}

// outline builds a file's sections as its headings go by.
type outline struct {
	sections []*section
	open     []openSection // from the whole file to the current heading
}

type openSection struct {
	*section
	level int
}

func newOutline(headings []string) *outline {
	top := &section{headings: headings}
	return &outline{sections: []*section{top}, open: []openSection{{top, -1}}}
}

func (o *outline) current() openSection { return o.open[len(o.open)-1] }

// leave ends the sections at the level or deeper.
func (o *outline) leave(level int) {
	for o.current().level >= level {
		o.open = o.open[:len(o.open)-1]
	}
}

func (o *outline) enter(level int, heading string) {
	o.leave(level)
	trail := o.current().headings
	if heading = clip(strings.Join(strings.Fields(heading), " "), maxHeadingBytes); heading != "" {
		trail = slices.Concat(trail[max(0, len(trail)-maxHeadings+1):], []string{heading})
	}
	entered := &section{headings: trail}
	o.sections = append(o.sections, entered)
	o.open = append(o.open, openSection{entered, level})
}

func (o *outline) write(text string) {
	current := o.current()
	current.text = append(current.text, text...)
}

// pieces cuts text into passages: between paragraphs if it can, or else lines, or else words.
func pieces(text string) []string {
	var all []string
	for text != "" {
		end := min(len(text), MaxPassageBytes)
		if end < len(text) {
			end = breakIn(clip(text, MaxPassageBytes))
		}
		if piece := text[:end]; strings.ContainsFunc(piece, isWordRune) {
			all = append(all, strings.TrimRight(strings.TrimLeft(piece, "\n"), " \t\n"))
		}
		text = text[end:]
	}
	return all
}

func breakIn(text string) int {
	for _, gap := range []string{"\n\n", "\n", " "} {
		if at := strings.LastIndex(text, gap); at > len(text)/3 {
			return at + len(gap)
		}
	}
	return len(text)
}

// clip cuts text to at most size bytes, between characters.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
