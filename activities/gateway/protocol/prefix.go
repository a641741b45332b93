package protocol

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Prefix is a conversation in which nothing changes once sent, not even the
// tools, for servers that cache a request by how it begins.
type Prefix struct {
	History
	Tools   []Tool
	Allowed []string // the tools that the model was told are left; nil means all
	system  string
}

// Restart empties the conversation, and reports whether there was none yet.
func (p *Prefix) Restart(system string) (first bool) {
	first = p.Items == nil
	*p = Prefix{Tools: p.Tools, system: system}
	return first
}

// Offer takes only the first list. Later the model is told which tools are left.
func (p *Prefix) Offer(tools []Tool) {
	if p.Items == nil {
		p.Tools = tools
	}
}

// OffersOnly is as in Source.
func (p *Prefix) OffersOnly(names []string) bool {
	return p.Allowed != nil && !slices.ContainsFunc(p.Allowed, func(name string) bool { return !slices.Contains(names, name) })
}

// Added is as in Source.
func (p *Prefix) Added(text string) bool {
	return p.History.Added(text) || p.latest == 0 && strings.Contains(p.system, text)
}

// MessageAfter is the message that follows a turn's results. It names the tools that a rule has left.
func (p *Prefix) MessageAfter(turn transcript.Turn) string {
	message := turn.Answer()
	for _, firing := range turn.Fired {
		if firing.Action != transcript.Narrow {
			continue
		}
		offered := lists.Map(p.Tools, func(tool Tool) string { return tool.Name })
		p.Allowed = slices.DeleteFunc(offered, func(name string) bool { return !slices.Contains(firing.Tools, name) })
		if notice := ToolsLeft(firing.Tools); !strings.Contains(message, notice) {
			message = strings.TrimPrefix(message+"\n\n"+notice, "\n\n")
		}
	}
	return message
}

// ToolsLeft tells a model that a rule has taken tools away.
func ToolsLeft(names []string) string {
	return "From here on, the only tools are " + strings.Join(names, ", ") + "."
}
