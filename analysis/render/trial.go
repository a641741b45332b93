package render

// Trial is the tree of one trial.
type Trial struct {
	Title   string
	Head    []Node // the result, measures, grades and notes
	Tickets []Ticket
}

// Ticket is one conversation, and how it was graded.
type Ticket struct {
	Number  int // from 1
	Opening []Node
	Turns   []Turn
	Ending  []Node // empty until it is graded
}

// Turn is one turn, or several in a row that only repeat earlier calls.
type Turn struct {
	Number int // of the first, from 1
	Body   []Node
	Events []Node // the forks, rule firings and context trims that followed
	Marks  []Mark // one for each call and each firing, in order
}

// Mark is an entry on a trial's timeline.
type Mark string

// The marks. A call gets the first that fits it.
const (
	EditMark   Mark = "edit"
	RepeatMark Mark = "repeat"
	ReadMark   Mark = "read"
	OtherMark  Mark = "other"
	RuleMark   Mark = "rule"
)

// Node is a Heading, Line, Fact, Check, Quote or Diff.
type Node interface{ print(*TrialWriter) }

// Heading begins a part of a trial.
type Heading struct {
	Kind HeadingKind
	Text string
}

// HeadingKind lets events stand out from the turns around them.
type HeadingKind int

// The kinds of heading.
const (
	PlainHeading HeadingKind = iota
	EventHeading             // a fork, or a trim of the context
	RuleHeading              // a rule's firing
)

// Line is a remark in nightlab's own words. Depth is how far it is nested below the heading.
type Line struct {
	Depth int
	Text  string
}

// Fact is a labelled figure about the whole trial.
type Fact struct{ Label, Text string }

// Check is the result of a check, or of one of its tests.
type Check struct {
	Depth  int
	Passed bool
	Text   string
}

// Result is the word for how the check ended.
func (c Check) Result() string {
	if c.Passed {
		return "pass"
	}
	return "FAIL"
}

// Quote is text that nightlab did not write. Renderers set it apart, so that it cannot pass for nightlab's own.
type Quote struct {
	Kind     QuoteKind
	Depth    int
	Label    string // optional, for Code
	Text     string
	MaxLines int // in a terminal, without --full
}

// QuoteKind says where a quote comes from.
type QuoteKind int

// The kinds of quote.
const (
	Code       QuoteKind = iota // a command, or other literal text
	Prompt                      // from the user or a rule
	Correction                  // to the model, about a faulty reply
	Reply                       // from the model
	Output                      // of a command or a check
)

// Diff is a patch in the unified format.
type Diff string
