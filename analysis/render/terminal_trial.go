package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const (
	maxQuoteColumns = 400
	maxDiffLines    = 400
)

var (
	headingMarkers = map[HeadingKind]string{EventHeading: "--- ", RuleHeading: ">>> "}
	quoteMarkers   = map[QuoteKind]string{Prompt: ">", Correction: "!", Reply: ":", Output: "|"}
)

// TrialWriter prints a trial's nodes to a terminal. It takes them piece by piece, so that a running trial can be followed.
type TrialWriter struct {
	out  *bufio.Writer // keeps the first error for Flush
	full bool
}

// NewTrialWriter prints to w. Unless full is set, it cuts long quotes short.
func NewTrialWriter(w io.Writer, full bool) *TrialWriter {
	return &TrialWriter{bufio.NewWriter(w), full}
}

// Print prints nodes in order.
func (w *TrialWriter) Print(nodes ...Node) {
	for _, node := range nodes {
		node.print(w)
	}
}

// BeginTicket prints what comes before a ticket's turns.
func (w *TrialWriter) BeginTicket(t Ticket) {
	w.Print(Heading{Text: fmt.Sprintf("== Ticket %d ==", t.Number)})
	w.Print(t.Opening...)
}

// Flush writes out what was printed, and returns the first error.
func (w *TrialWriter) Flush() error { return w.out.Flush() }

func (w *TrialWriter) line(depth int, text string) {
	_, _ = w.out.WriteString(strings.Repeat("  ", depth) + safetext.Terminal(text) + "\n")
}

func (h Heading) print(w *TrialWriter) { w.line(0, "\n"+headingMarkers[h.Kind]+h.Text) }
func (l Line) print(w *TrialWriter)    { w.line(l.Depth, l.Text) }
func (f Fact) print(w *TrialWriter)    { w.line(1, fmt.Sprintf("%-8s %s", f.Label, f.Text)) }
func (c Check) print(w *TrialWriter)   { w.line(c.Depth, c.Result()+" "+c.Text) }
func (d Diff) print(w *TrialWriter) {
	w.Print(Quote{Depth: 1, Text: string(d), MaxLines: maxDiffLines})
}

func (q Quote) print(w *TrialWriter) {
	margin := cmp.Or(q.Label, quoteMarkers[q.Kind])
	if margin != "" {
		margin += " "
	}
	lines := strings.Split(safetext.Uncoloured(q.Text), "\n")
	if !w.full && len(lines) > q.MaxLines+1 {
		gap := fmt.Sprintf("... %d lines; --full shows them", len(lines)-q.MaxLines)
		lines = slices.Concat(lines[:q.MaxLines/2], []string{gap}, lines[len(lines)-q.MaxLines/2:])
	}
	for _, line := range lines {
		if short := fmt.Sprintf("%.*s", maxQuoteColumns, line); !w.full && short != line {
			line = short + "..."
		}
		w.line(q.Depth, margin+line)
	}
}
