package rules

import (
	"maps"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Facts is what the variables are read from, at one moment of a ticket.
type Facts struct {
	Transcript *transcript.Transcript // with at least one turn
	Ticket     int
	TimeLeft   float64 // in seconds
	TurnsLeft  int

	// These are only ever asked about an expression's Patterns.
	Ran, RanSinceEdit func(pattern string) bool

	values map[string]any // the variables read so far, shared by all rules
}

// Finishing reports whether the latest turn is known to be the agent's last.
func (f *Facts) Finishing() bool { return f.lastTurn().Finishing() && !f.Transcript.Gaps.Calls }

func (f *Facts) lastTurn() *transcript.Turn { return &f.Transcript.Turns[len(f.Transcript.Turns)-1] }
func (f *Facts) used() transcript.Spend     { return f.Transcript.Counts().Used }

// valuesFor reads only the variables that an expression mentions.
func (f *Facts) valuesFor(needs Needs) map[string]any {
	if f.values == nil {
		f.values = map[string]any{}
	}
	for _, v := range needs.variables {
		if _, done := f.values[v.name]; !done {
			f.values[v.name] = v.read(f)
		}
	}
	return f.values
}

// variable is a name that an expression can use.
type variable struct {
	name  string
	needs transcript.Data
	read  func(*Facts) any
}

// variables are those that only rules have, and then the measures.
var variables = append([]variable{
	{"ticket", "", func(f *Facts) any { return f.Ticket }},
	{"turn", "", func(f *Facts) any { return len(f.Transcript.Turns) }},
	{"elapsed", transcript.TimeData, func(f *Facts) any { return f.lastTurn().Elapsed().Seconds() }},
	{"time_left", transcript.TimeData, func(f *Facts) any { return f.TimeLeft }},
	{"turns_left", "", func(f *Facts) any { return f.TurnsLeft }},
	{"cost", transcript.CostData, func(f *Facts) any { return f.used().Dollars }},
	{"tokens", transcript.TokenData, func(f *Facts) any { return f.used().Input + f.used().Output }},
	{"finishing", transcript.CallData, func(f *Facts) any { return f.Finishing() }},
	{"last", transcript.CallData, latestCall},
	{"call", transcript.CallData, latestCall},
	{"ran", transcript.CallData, func(f *Facts) any { return f.Ran }},
	{"ran_since_edit", transcript.EditData, func(f *Facts) any { return f.RanSinceEdit }},
	measureAs("repeat_streak", transcript.MeasureNamed("current_streak")), // its older name
}, lists.Map(
	lists.Filter(transcript.Table, func(m *transcript.Measure) bool { return !m.NotInRules }),
	func(m *transcript.Measure) variable { return measureAs(m.Name, m) },
)...)

func measureAs(name string, m *transcript.Measure) variable {
	return variable{name, m.Needs, func(f *Facts) any {
		value, _ := m.Variable(f.Transcript) // Needs.Missing tells whether it is known
		return value
	}}
}

var (
	variableNames = namesOf(variables)
	// variableTypes has a value of each variable, for the compiler to take its type from.
	variableTypes = (&Facts{Transcript: &transcript.Transcript{Turns: make([]transcript.Turn, 1)}}).valuesFor(Needs{variables: variables})
)

// The variables that are unknown without each kind of data.
var (
	OnCost   = variablesNeeding(transcript.CostData)
	OnTokens = variablesNeeding(transcript.TokenData)
	OnCalls  = variablesNeeding(transcript.CallData)
)

func variablesNeeding(data transcript.Data) []string {
	return namesOf(lists.Filter(variables, func(v variable) bool { return v.needs == data }))
}

func namesOf(variables []variable) []string {
	return lists.Map(variables, func(v variable) string { return v.name })
}

// Missing names data that the expressions need and the transcript lacks. It is empty if there is none.
func (n Needs) Missing(t *transcript.Transcript) transcript.Data {
	for _, data := range []transcript.Data{transcript.CostData, transcript.TokenData, transcript.TimeData, transcript.EditData, transcript.CallData} {
		if t.Lacks(data) && slices.ContainsFunc(n.variables, func(v variable) bool { return v.needs == data }) {
			return data
		}
	}
	if t.Lacks(transcript.ExitCodeData) && n.Uses("last.exit_code") {
		return transcript.ExitCodeData
	}
	return ""
}

// Call is a tool call as an expression sees it.
type Call struct {
	Tool      string `expr:"tool"`
	Arguments string `expr:"arguments"`
	Command   string `expr:"command"`
	Path      string `expr:"path"`
	ExitCode  int    `expr:"exit_code"`
	Output    string `expr:"output"`
}

var callFields = []string{"tool", "arguments", "command", "path", "exit_code", "output"}

func latestCall(f *Facts) any {
	latest := f.Transcript.Counts().Last
	if latest == nil {
		return Call{}
	}
	call := Call{Tool: latest.Tool, Arguments: latest.Arguments, Command: latest.Command(), Path: latest.Path()}
	if latest.Result != nil {
		call.ExitCode, call.Output = latest.Result.ExitCode, latest.Result.Output
	}
	return call
}

// Env declares variables to the compiler, with the types of the given values. It leaves out
// the names that source declares with let, so that a new measure cannot break an existing condition.
func Env(source string, values map[string]any) expr.Option {
	visible := maps.Clone(values)
	if tree, err := parser.Parse(source); err == nil {
		ast.Find(tree.Node, func(node ast.Node) bool {
			if let, ok := node.(*ast.VariableDeclaratorNode); ok {
				delete(visible, let.Name)
			}
			return false
		})
	}
	return expr.Env(visible)
}
