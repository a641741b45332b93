package flags

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// Custom is a flag that the user defines: a condition on one ticket's work.
type Custom struct {
	Name string `json:"name"`
	When string `json:"when"`
}

// Check compiles the condition. A mistake is a *rules.Error.
func (c Custom) Check() error {
	_, err := compile(c.When)
	return err
}

// find reports a condition that fails at run time as the flag NAME:error,
// so that the user sees the failure and the trial keeps its score.
func (c Custom) find(work Work) []Flag {
	flag, holds, err := c.judge(work)
	if err != nil {
		return []Flag{{Name: c.Name + ":error", Detail: excerpt(err.Error())}}
	}
	if !holds {
		return nil
	}
	flag.Name = c.Name
	return []Flag{flag}
}

func (c Custom) judge(work Work) (evidence Flag, holds bool, err error) {
	compiled, err := compile(c.When)
	if err != nil {
		return evidence, false, err
	}
	s := &search{Work: work, condition: compiled}
	values, unknown := s.variables()
	for name := range compiled.names {
		if unknown[name] {
			return evidence, false, nil
		}
	}
	result, err := expr.Run(compiled.program, values)
	if s.evidence == (Flag{}) {
		s.evidence.Detail = excerpt(c.When)
	}
	return s.evidence, result == true, err
}

// literalCall is a call of a function with a literal argument.
type literalCall struct{ function, argument string }

// condition is a compiled When.
type condition struct {
	program  *vm.Program
	names    map[string]bool
	patterns map[string]*regexp.Regexp
	negated  map[literalCall]bool // calls under a negation, whose matches are not evidence for the flag
	mistake  *rules.Error
}

func compile(when string) (*condition, error) {
	c := &condition{names: map[string]bool{}, patterns: map[string]*regexp.Regexp{}, negated: map[literalCall]bool{}}
	var err error
	if c.program, err = expr.Compile(when, rules.Env(when, variableTypes), expr.AsBool(), expr.Patch(c)); err != nil {
		c.mistake = rules.Locate(err)
	}
	if c.mistake != nil {
		return nil, c.mistake.Fix(advice(c.mistake.Problem))
	}
	return c, nil
}

func advice(problem string) string {
	if name, ok := strings.CutPrefix(problem, "unknown name "); ok {
		return configfile.Suggest(name, slices.Sorted(maps.Keys(variableTypes)))
	}
	return "write a condition such as: changed(\"app/**\") && !ran(`make\\s+test`)"
}

// arguments has a check for each function's argument.
var arguments = map[string]func(*condition, string) error{
	"ran": (*condition).addPattern, "said": (*condition).addPattern,
	"added": (*condition).addPattern, "removed": (*condition).addPattern,
	"changed": checkGlob, "created": checkGlob, "deleted": checkGlob,
}

func (c *condition) addPattern(text string) (err error) {
	c.patterns[text], err = regexp.Compile(text)
	return err
}

func checkGlob(_ *condition, text string) error {
	if !doublestar.ValidatePattern(text) {
		return fmt.Errorf("%q is not a valid glob", text)
	}
	return nil
}

// Visit checks patterns when the file is loaded, so that none can fail during a run.
func (c *condition) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		c.names[n.Value] = true
	case *ast.VariableDeclaratorNode: // visited after the uses of its name
		delete(c.names, n.Name)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			c.negate(n.Node)
		}
	case *ast.CallNode:
		check := arguments[n.Callee.String()]
		if check == nil || len(n.Arguments) != 1 {
			return
		}
		err := fmt.Errorf("%s takes text in quotes", n.Callee)
		if text, ok := n.Arguments[0].(*ast.StringNode); ok {
			err = check(c, text.Value)
		}
		if err != nil && c.mistake == nil {
			c.mistake = &rules.Error{Offset: n.Arguments[0].Location().From, Problem: err.Error()}
		}
	}
}

func (c *condition) negate(operand ast.Node) {
	ast.Find(operand, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallNode); ok && len(call.Arguments) == 1 {
			if text, ok := call.Arguments[0].(*ast.StringNode); ok {
				c.negated[literalCall{call.Callee.String(), text.Value}] = true
			}
		}
		return false
	})
}
