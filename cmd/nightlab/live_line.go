package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// liveLine is a line at the foot of a terminal that is drawn over and over.
type liveLine struct {
	terminal *os.File // nil when piped, and then nothing is drawn
	drawn    int      // its width on the screen
}

func newLiveLine(out io.Writer) liveLine {
	if !isTerminal(out) {
		return liveLine{}
	}
	return liveLine{terminal: out.(*os.File)}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (l *liveLine) onTerminal() bool { return l.terminal != nil }

// draw cuts the text to fit, since a line that wraps cannot be erased.
func (l *liveLine) draw(text string) {
	if !l.onTerminal() {
		return
	}
	l.erase()
	if columns, _, _ := term.GetSize(int(l.terminal.Fd())); columns > 0 {
		text = runewidth.Truncate(text, columns-1, "...")
	}
	_, _ = fmt.Fprint(l.terminal, text)
	l.drawn = runewidth.StringWidth(text)
}

func (l *liveLine) erase() {
	if l.drawn > 0 {
		_, _ = fmt.Fprint(l.terminal, "\r", strings.Repeat(" ", l.drawn), "\r")
		l.drawn = 0
	}
}
