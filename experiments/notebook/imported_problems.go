package notebook

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const problemsShown = 10

// Problems gathers what is wrong with a source, so that it can be mended in one go.
type Problems struct {
	first []string
	count int
}

// Add notes a problem at a place, such as FILE:LINE.
func (p *Problems) Add(origin string, problem error) {
	if p.count++; p.count <= problemsShown {
		p.first = append(p.first, fmt.Sprintf("%s: %v", origin, problem))
	}
}

// Err lists the first problems, and is nil if there are none.
func (p *Problems) Err() error {
	if p.count == 0 {
		return nil
	}
	text := strings.Join(p.first, "\n  ")
	if more := p.count - len(p.first); more > 0 {
		text += fmt.Sprintf("\n  and %d more", more)
	}
	return badinput.Errorf("nothing was imported:\n  %s", text)
}
