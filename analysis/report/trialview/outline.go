package trialview

import (
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Block is one piece of what Write prints, whole and raw, for another layout.
type Block struct {
	Kind  Kind
	Label string // of a Fact, or before a quotation
	Text  string
}

// Kind says whose words a block holds.
type Kind string

// The kinds of block. The first three are nightlab's own words.
const (
	Heading Kind = "heading"
	Remark  Kind = "remark"
	Fact    Kind = "fact"
	Told    Kind = "told" // to the model
	Said    Kind = "said" // by the model
	Output  Kind = "output"
	Code    Kind = "code"
	Diff    Kind = "diff"
)

var kindOfMargin = map[string]Kind{">": Told, "!": Told, ":": Said, "|": Output, "": Code}

func ownBlock(line string) Block {
	if strings.HasPrefix(line, "\n") {
		return Block{Kind: Heading, Text: strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsLetter(r) })}
	}
	return Block{Kind: Remark, Text: strings.TrimSpace(line)}
}

func quotedBlock(margin, text string) Block {
	margin = strings.TrimSpace(margin)
	if kind, ok := kindOfMargin[margin]; ok {
		return Block{Kind: kind, Text: text}
	}
	return Block{Kind: Code, Label: margin, Text: text}
}

// keep reports whether the printer collects blocks, and so has taken this one.
func (p printer) keep(block Block) bool {
	if p.blocks != nil {
		*p.blocks = append(*p.blocks, block)
	}
	return p.blocks != nil
}

func collect(write func(printer)) (blocks []Block) {
	write(printer{blocks: &blocks})
	return blocks
}

// HasTranscript reports whether any ticket has one: an import may bring checks alone.
func (t Trial) HasTranscript() bool {
	return slices.ContainsFunc(t.Tickets, func(one Ticket) bool { return one.Transcript != nil })
}

// Head is the trial's result, measures and grades. Its first block is a line that names the trial.
func (t Trial) Head() []Block {
	return collect(func(p printer) {
		p.header(t)
		p.grades(t.Grades)
	})
}

// Place is a turn of a ticket, both counted from 0.
type Place struct{ Ticket, Turn int }

// Chapter is one ticket.
type Chapter struct {
	Number  int
	Opening []Block
	Steps   []Step
	Ending  []Block // empty until it is graded
}

// Step is one turn, or several that only repeat earlier calls.
type Step struct {
	Turn   int // the first, from 1
	Blocks []Block
	Acts   []Act   // one for each call, in order
	Events []Block // what followed: firings, forks and trims
}

// Act is what a call did, or a rule's firing.
type Act string

// The acts. A call is the first of these that fits it.
const (
	Edit   Act = "edit"
	Repeat Act = "repeat"
	Read   Act = "read"
	Other  Act = "other"
	Firing Act = "rule"
)

// Chapters gives the tickets from a place on, with repeats folded as Write folds them.
func (t Trial) Chapters(from Place) []Chapter {
	var chapters []Chapter
	for i, first := from.Ticket, from.Turn; i < len(t.Tickets); i, first = i+1, 0 {
		ticket := t.ticket(i)
		chapter := Chapter{Number: i + 1, Steps: steps(ticket.Transcript, first)}
		chapter.Opening = collect(func(p printer) { p.opening(ticket.Transcript) })
		if ticket.Graded != nil {
			chapter.Ending = collect(func(p printer) { p.grading(ticket) })
		}
		chapters = append(chapters, chapter)
	}
	return chapters
}

func steps(all *transcript.Transcript, from int) []Step {
	var steps []Step
	idle := idleTurns(all)
	for from < len(all.Turns) {
		step, end := Step{Turn: from + 1}, from
		step.Blocks = collect(func(p printer) { end += p.step(all, idle, from, len(all.Turns)) })
		step.Events = collect(func(p printer) { p.afterTurn(all, end) })
		for ; from < end; from++ {
			step.Acts = append(step.Acts, acts(all.Turns[from], idle[from], all.Gaps)...)
		}
		steps = append(steps, step)
	}
	return steps
}

func acts(turn transcript.Turn, idle bool, gaps transcript.Gaps) []Act {
	var acts []Act
	for _, call := range turn.Calls {
		switch {
		case call.Result != nil && len(call.Result.Changed) > 0, gaps.Edits && transcript.NamesTool([]string{"edit", "write"}, call.Tool):
			acts = append(acts, Edit)
		case idle:
			acts = append(acts, Repeat)
		case call.Reads():
			acts = append(acts, Read)
		default:
			acts = append(acts, Other)
		}
	}
	return append(acts, slices.Repeat([]Act{Firing}, len(turn.Fired))...)
}

// Parting finds the first turn at which two trials made different calls, or met different rules.
func Parting(a, b Trial) (place Place, parted bool) {
	for i := range min(len(a.Tickets), len(b.Tickets)) {
		left, right := a.ticket(i).Transcript.Turns, b.ticket(i).Transcript.Turns
		same := 0
		for same < min(len(left), len(right)) && sameTurn(left[same], right[same]) {
			same++
		}
		if same < max(len(left), len(right)) {
			return Place{i, same}, true
		}
	}
	if len(a.Tickets) != len(b.Tickets) {
		return Place{Ticket: min(len(a.Tickets), len(b.Tickets))}, true
	}
	return Place{}, false
}

// sameTurn leaves out the prose beside calls, and their output, which differ between runs that did the same.
func sameTurn(a, b transcript.Turn) bool {
	return slices.EqualFunc(a.Calls, b.Calls, func(a, b transcript.Call) bool { return describe(a) == describe(b) }) &&
		slices.EqualFunc(a.Fired, b.Fired, func(a, b transcript.Firing) bool { return a.Rule == b.Rule }) &&
		(len(a.Calls) > 0 || a.Text == b.Text)
}
