package plot

import (
	"fmt"
	"html/template"
	"math"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// One unit is about one pixel on a phone.
const (
	width       = 360
	left, right = 44, width - 22 // the ends of an axis
	lineHeight  = 16
	lineLength  = 50 // characters

	ink, muted, grid = "var(--ink)", "var(--muted)", "var(--grid)"
)

func series(i int) string { return fmt.Sprintf("var(--series-%d)", i%8) }

type point struct{ X, Y float64 }

type path struct {
	Steps, Stroke, Fill, Dashes string
	Width                       float64
}

type label struct {
	point
	Text, Anchor, Colour string
}

// canvas is a drawing that grows downwards.
type canvas struct {
	Title, Caption string
	Description    []string // for screen readers
	Height         float64
	Paths          []path
	Labels         []label
}

var svg = template.Must(template.New("").Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" viewBox="0 0 360 {{.Height}}" font-size="12" stroke-linejoin="round">` +
		`<title>{{.Title}}</title><desc>{{range .Description}}{{.}}. {{end}}</desc>` +
		`{{range .Paths}}<path d="{{.Steps}}" fill="{{or .Fill "none"}}" stroke="{{or .Stroke "none"}}" stroke-width="{{.Width}}"` +
		`{{with .Dashes}} stroke-dasharray="{{.}}"{{end}}/>{{end}}` +
		`{{range .Labels}}<text x="{{printf "%.1f" .X}}" y="{{printf "%.1f" .Y}}" text-anchor="{{.Anchor}}" fill="{{.Colour}}">{{.Text}}</text>{{end}}</svg>`))

func (c *canvas) figure() Figure {
	c.Height += 6
	var out strings.Builder
	if err := svg.Execute(&out, c); err != nil {
		panic(err) // no data can make this template fail
	}
	return Figure{Title: c.Title, Caption: c.Caption, SVG: template.HTML(out.String())}
}

func (c *canvas) text(at point, anchor, colour, text string) {
	c.Labels = append(c.Labels, label{point: at, Text: safetext.Line(text), Anchor: anchor, Colour: colour})
}

// row adds a line of text: a name, cut to fit, and a figure to its right.
func (c *canvas) row(indent float64, name, figure string) {
	c.Height += lineHeight
	c.text(point{indent, c.Height}, "start", ink, shorten(safetext.Line(name), lineLength-len(figure)-int(indent)/6))
	c.text(point{width - 2, c.Height}, "end", muted, figure)
	c.Description = append(c.Description, safetext.Line(shorten(name, 100)+": "+figure))
}

// shorten keeps both ends, since the names of arms tend to differ at one of them.
func shorten(name string, most int) string {
	letters := []rune(name)
	if len(letters) <= most {
		return name
	}
	half := max(most/2, 4)
	return string(letters[:min(half, len(letters))]) + "…" + string(letters[max(len(letters)-half+1, 0):])
}

func pathThrough(points ...point) string {
	steps := "M"
	for _, p := range points {
		steps += fmt.Sprintf("%.1f %.1f ", p.X, p.Y)
	}
	return steps
}

func (c *canvas) line(colour string, thickness float64, points ...point) {
	c.Paths = append(c.Paths, path{Steps: pathThrough(points...), Stroke: colour, Width: thickness})
}

func (c *canvas) dashed(from, to point) {
	c.Paths = append(c.Paths, path{Steps: pathThrough(from, to), Stroke: muted, Width: 1, Dashes: "3 3"})
}

func (c *canvas) dot(colour string, at point) {
	c.Paths = append(c.Paths, path{Steps: pathThrough(at) + "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", Fill: colour})
}

// axis adds a horizontal axis, with its name below.
func (c *canvas) axis(x scale, ticks []float64, format func(float64) string, name string) {
	c.line(grid, 1, point{x.from, c.Height}, point{x.to, c.Height})
	for _, tick := range ticks {
		c.line(muted, 1, point{x.at(tick), c.Height}, point{x.at(tick), c.Height + 4})
		c.text(point{x.at(tick), c.Height + lineHeight}, "middle", muted, format(tick))
	}
	c.Height += 2 * lineHeight
	c.text(point{width / 2, c.Height}, "middle", muted, name)
}

// scale maps the values from low to high onto the positions from and to.
type scale struct{ low, high, from, to float64 }

func (s scale) at(value float64) float64 {
	return s.from + (min(max(value, s.low), s.high)-s.low)/(s.high-s.low)*(s.to-s.from)
}

// ticks gives a few round values, at least finest apart.
func (s scale) ticks(finest float64) []float64 {
	rough := max((s.high-s.low)/5, finest)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	var ticks []float64
	for i := int(math.Ceil(s.low / step)); len(ticks) < 6 && float64(i) <= s.high/step+1e-9; i++ {
		ticks = append(ticks, float64(i)*step)
	}
	return ticks
}
