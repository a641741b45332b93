package trialview

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

type printer struct {
	out  *bufio.Writer // keeps the first error for Flush
	full bool

	blocks *[]Block // if set, it takes the place of out
}

func (p printer) line(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !p.keep(ownBlock(text)) {
		_, _ = fmt.Fprintln(p.out, safetext.Terminal(text))
	}
}

const maxColumns = 400

// quote prints text behind a margin, so that it cannot pass for nightlab's own.
func (p printer) quote(margin, text string, most int) {
	if text = strings.TrimRight(text, "\n"); text == "" || p.keep(quotedBlock(margin, text)) {
		return
	}
	lines := strings.Split(text, "\n")
	if !p.full && len(lines) > most+1 {
		gap := fmt.Sprintf("... %d lines; --full shows them", len(lines)-most)
		lines = append(append(lines[:most/2:most/2], gap), lines[len(lines)-most/2:]...)
	}
	for _, line := range lines {
		if short := fmt.Sprintf("%.*s", maxColumns, line); !p.full && short != line {
			line = short + "..."
		}
		p.line("%s%s", margin, line)
	}
}
