package html

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const (
	// A quote is folded after this much.
	unfoldedLines = 12
	unfoldedBytes = 1500

	// The rest of a longer text is left out of the page.
	maxTextBytes = 16 << 10
	maxDiffBytes = 256 << 10
)

// Trial is a rendered trial, in parts that a page can arrange. Any part may be empty.
type Trial struct {
	Title                   string
	Head, Timeline, Tickets template.HTML
}

// NewTrial renders a trial. The ids of its elements begin with idPrefix, so that trials can share a page.
func NewTrial(t render.Trial, idPrefix string) Trial {
	data := struct {
		Prefix  string
		Tickets []render.Ticket
		Legend  []sign
	}{idPrefix, t.Tickets, legend}
	trial := Trial{Title: t.Title, Head: execute("nodes", t.Head), Tickets: execute("tickets", data)}
	if slices.ContainsFunc(t.Tickets, func(ticket render.Ticket) bool { return len(runsOf(ticket.Turns)) > 0 }) {
		trial.Timeline = execute("timeline", data)
	}
	return trial
}

// sign stands for a mark on the timeline, so that marks can be told apart without colour.
type sign struct {
	Mark       render.Mark
	Char, Name string
}

var legend = []sign{
	{render.ReadMark, "r", "read"},
	{render.EditMark, "E", "edit"},
	{render.RepeatMark, "=", "repeat"},
	{render.OtherMark, "·", "other call"},
	{render.RuleMark, "!", "rule firing"},
}

// run is a stretch of equal marks, which links to the turn where it begins.
type run struct {
	sign
	Turn, count int
}

func (r run) Chars() string { return strings.Repeat(r.Char, r.count) }
func (r run) Label() string {
	return fmt.Sprintf("Turn %d: %s", r.Turn, render.Plural(r.count, r.Name))
}

func runsOf(turns []render.Turn) (runs []run) {
	for _, turn := range turns {
		for _, mark := range turn.Marks {
			if len(runs) == 0 || runs[len(runs)-1].Mark != mark {
				runs = append(runs, run{sign: legend[slices.IndexFunc(legend, func(s sign) bool { return s.Mark == mark })], Turn: turn.Number})
			}
			runs[len(runs)-1].count++
		}
	}
	return runs
}

// view is a node as the template "nodes" takes it, since templates have no type switch.
type view struct {
	Type, Class, Label string
	Text, Folded       string
	Lines              []diffLine
	LeftOut            int // bytes
}

var quoteClasses = map[render.QuoteKind]string{
	render.Code: "code", render.Prompt: "told", render.Correction: "told", render.Reply: "said", render.Output: "output",
}

func viewOf(node render.Node) (v view) {
	switch n := node.(type) {
	case render.Heading:
		v = view{Type: "heading", Text: n.Text}
	case render.Line:
		v = view{Type: "line", Text: n.Text}
	case render.Fact:
		v = view{Type: "fact", Label: n.Label, Text: n.Text}
	case render.Check:
		v = view{Type: "line", Label: n.Result(), Text: n.Text}
	case render.Quote:
		n.Text = safetext.Uncoloured(n.Text)
		text := truncate(n.Text, maxTextBytes)
		lines := strings.SplitAfterN(truncate(text, unfoldedBytes), "\n", unfoldedLines+1)
		shown := strings.Join(lines[:min(len(lines), unfoldedLines)], "")
		return view{Type: "quote", Class: quoteClasses[n.Kind], Label: n.Label, Text: shown, Folded: text[len(shown):], LeftOut: len(n.Text) - len(text)}
	case render.Diff:
		patch := truncate(string(n), maxDiffBytes)
		return view{Type: "diff", Lines: lists.Map(strings.Split(patch, "\n"), diffLineOf), LeftOut: len(n) - len(patch)}
	}
	kept := truncate(v.Text, maxTextBytes)
	v.Text, v.LeftOut = kept, len(v.Text)-len(kept)
	return v
}

// truncate cuts text to about size bytes, between characters.
func truncate(text string, size int) string {
	for end := range text {
		if end > size {
			return text[:end]
		}
	}
	return text
}

type diffLine struct{ Class, Text string }

func diffLineOf(line string) diffLine {
	line = strings.TrimSuffix(line, "\r")
	for _, start := range []diffLine{{"file", "diff "}, {"file", "+++ "}, {"file", "--- "}, {"hunk", "@@"}, {"added", "+"}, {"removed", "-"}} {
		if strings.HasPrefix(line, start.Text) {
			return diffLine{start.Class, line}
		}
	}
	return diffLine{Text: line}
}
