package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	exprfile "github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// Needs records which variables and patterns some expressions use.
type Needs struct {
	Patterns  []*regexp.Regexp // given to ran and ran_since_edit
	variables []variable
	offsets   map[string]int // the first offset of each variable, and of each field such as last.output
}

// Uses reports whether any of the variables is mentioned.
func (n Needs) Uses(variables ...string) bool {
	_, found := n.first(variables...)
	return found
}

func (n Needs) first(variables ...string) (offset int, found bool) {
	for _, name := range variables {
		if offset, found := n.offsets[name]; found {
			return offset, true
		}
	}
	return 0, false
}

func (n *Needs) note(name string, offset int) {
	if n.offsets == nil {
		n.offsets = map[string]int{}
	}
	if n.Uses(name) {
		return
	}
	n.offsets[name] = offset
	if i := slices.Index(variableNames, name); i >= 0 {
		n.variables = append(n.variables, variables[i])
	}
}

// include adds the needs of an expression that begins at an offset.
func (n *Needs) include(other Needs, offset int) {
	n.Patterns = slices.Concat(n.Patterns, other.Patterns)
	for name, place := range other.offsets {
		n.note(name, offset+place)
	}
}

// checkMoment refuses variables that have no value when the expression is judged.
func (n Needs) checkMoment(beforeCall bool) *Error {
	if !beforeCall {
		if offset, found := n.first("call"); found {
			return errorAt(offset, "call exists only in a deny rule; use last, for the latest call that was made")
		}
		return nil
	}
	if offset, found := n.first("finishing"); found {
		return errorAt(offset, "an agent that makes a call is not finishing; to send it back, use a rule with say")
	}
	if offset, found := n.first("call.output", "call.exit_code", "last.output", "last.exit_code"); found {
		return errorAt(offset, "the call is judged before it runs, so it has no result; use its tool, command, path or arguments")
	}
	return nil
}

// expression is compiled and type-checked. It is safe for concurrent use.
type expression struct {
	Needs
	program *vm.Program
}

func compile(source string, options ...expr.Option) (expression, *Error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return expression{}, explain(err, source)
	}
	needs, mistake := inspect(tree)
	if mistake != nil {
		return expression{}, mistake
	}
	program, err := expr.Compile(source, append(options, Env(source, variableTypes), expr.Patch(inSeconds{}))...)
	if err != nil {
		return expression{}, explain(err, source)
	}
	return expression{Needs: needs, program: program}, nil
}

var bareDuration = regexp.MustCompile(`(elapsed|time_left)\s*[<>=]+\s*["']?[\d.]+[hms]`)

func explain(err error, source string) *Error {
	mistake, advice := Locate(err), ""
	switch {
	case bareDuration.MatchString(source):
		advice = `times are seconds: write 600 or duration("10m")`
	case strings.Contains(mistake.Problem, "escape"):
		advice = "put text with a backslash between backticks"
	case strings.Contains(source, "arguments.") || strings.Contains(source, "arguments["):
		advice = "arguments is JSON text: use command or path in its place"
	}
	return mistake.Fix(cmp.Or(advice, "write an expression such as: calls >= 10 && edits == 0"))
}

// Condition is an expression that is true or false.
type Condition struct {
	expression
	beforeCall bool
}

// Compile compiles a condition that stands alone. One that mentions call is
// judged before each call, as in a deny rule. A mistake is an *Error.
func Compile(source string) (*Condition, error) {
	condition, mistake := compileCondition(source, func(n Needs) bool { return n.Uses("call") })
	if mistake != nil {
		return nil, mistake
	}
	return condition, nil
}

func compileCondition(source string, beforeCall func(Needs) bool) (*Condition, *Error) {
	compiled, mistake := compile(source, expr.AsBool())
	if mistake != nil {
		return nil, mistake
	}
	condition := &Condition{expression: compiled, beforeCall: beforeCall(compiled.Needs)}
	return condition, condition.checkMoment(condition.beforeCall)
}

// BeforeCall reports whether the condition is judged before each call, and not after each turn.
func (c *Condition) BeforeCall() bool { return c.beforeCall }

// Holds evaluates the condition. A failure is an *Error.
func (c *Condition) Holds(facts *Facts) (bool, error) {
	value, err := expr.Run(c.program, facts.valuesFor(c.Needs))
	if err != nil {
		return false, Locate(err)
	}
	return value == true, nil
}

// Error is a mistake at one place in an expression or a message.
type Error struct {
	Key     string // of the rule, when there is one: when, say or deny
	Offset  int    // in characters, from 0
	Problem string // what is wrong, then a semicolon and advice
}

func (e *Error) Error() string { return fmt.Sprintf("at column %d: %s", e.Offset+1, e.Problem) }

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

// Locate gives the position of an error from compiling or running an expr condition.
func Locate(err error) *Error {
	if located, ok := errors.AsType[*Error](err); ok {
		return located
	}
	if located, ok := errors.AsType[*exprfile.Error](err); ok {
		return errorAt(located.From, "%s", located.Message)
	}
	return errorAt(0, "this is not true or false")
}

// Fix adds advice to the problem.
func (e *Error) Fix(advice string) *Error {
	e.Problem += "; " + advice
	return e
}
