package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var (
	//go:embed assets/*.html
	assets embed.FS
	//go:embed assets/style.css
	style string
	//go:embed assets/live.js
	script string

	// html/template escapes markup; text also spells out what is invisible, or reorders its neighbours.
	templates = template.Must(template.New("").Funcs(template.FuncMap{"text": safetext.Terminal}).ParseFS(assets, "assets/*.html"))

	// policy lets a page use its own style and script, and nothing else.
	policy = "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
)

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// rendered is a page without its frame.
type rendered struct {
	Title string
	HTML  template.HTML
}

func render[Body any](at address, layout string, build func(address) (page[Body], error)) (rendered, error) {
	p, err := build(at)
	if err != nil {
		return rendered{}, err
	}
	p.ID = at.id()
	var html strings.Builder
	err = templates.ExecuteTemplate(&html, layout, p)
	return rendered{p.Title, template.HTML(html.String())}, err
}

// frame is a whole HTML document. It opens at its first page.
type frame struct {
	Live  bool
	Pages []rendered
	Foot  string
}

func (frame) Policy() string      { return policy }
func (frame) Style() template.CSS { return template.CSS(style) }
func (frame) Script() template.JS { return template.JS(script) }

func (f frame) write(w io.Writer) error { return templates.ExecuteTemplate(w, "frame", f) }
