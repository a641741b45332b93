package retrieval

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var spaces = regexp.MustCompile(`\s+`)

// htmlSplitter reads HTML as a stream of tags, so deep nesting costs nothing.
type htmlSplitter struct {
	*outline
	hiddenBy  string // the tag whose content is being left out
	preformat bool
	level     int // of the heading being read, or 0
	heading   strings.Builder
}

func splitHTML(text string) []*section {
	p := htmlSplitter{outline: newOutline(nil)}
	tokens := html.NewTokenizer(strings.NewReader(text))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case p.hiddenBy != "":
			if token.Type == html.EndTagToken && token.Data == p.hiddenBy {
				p.hiddenBy = ""
			}
		case token.Type == html.TextToken:
			p.text(token.Data)
		case token.Type != html.CommentToken:
			p.tag(token.Data, token.Type == html.StartTagToken)
		}
	}
	p.endHeading()
	return p.sections
}

func (p *htmlSplitter) text(text string) {
	switch {
	case p.level > 0:
		p.heading.WriteString(strings.ReplaceAll(text, "¶", "")) // a generator's link to the heading
	case p.preformat:
		p.write(text)
	case len(p.current().text) == 0 || p.endsWith("\n") || p.endsWith(" "):
		p.write(strings.TrimLeft(spaces.ReplaceAllString(text, " "), " "))
	default:
		p.write(spaces.ReplaceAllString(text, " "))
	}
}

func (p *htmlSplitter) tag(name string, opens bool) {
	switch name {
	case "script", "style", "title", "nav", "svg", "template", "noscript":
		if opens {
			p.hiddenBy = name
		}
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.endHeading()
		if opens {
			p.level = int(name[1] - '0')
		}
	case "pre":
		p.preformat = opens
		p.gap("\n\n")
	case "p", "div", "section", "table", "ul", "ol", "dl", "blockquote":
		p.gap("\n\n")
	case "br", "li", "tr", "dt", "dd":
		p.gap("\n")
	case "td", "th":
		p.text(" ")
	}
}

func (p *htmlSplitter) endHeading() {
	if p.level > 0 {
		p.enter(p.level, p.heading.String())
		p.level = 0
		p.heading.Reset()
	}
}

func (p *htmlSplitter) gap(newlines string) {
	for !p.endsWith(newlines) {
		p.write("\n")
	}
}

func (p *htmlSplitter) endsWith(end string) bool {
	return bytes.HasSuffix(p.current().text, []byte(end))
}
