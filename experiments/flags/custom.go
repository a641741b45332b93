package flags

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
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

// find turns a condition that cannot be judged into a flag of its own, which is
// seen without costing the trial its score.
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
	known := s.facts()
	if slices.ContainsFunc(s.unknown, func(name string) bool { return compiled.names[name] }) {
		return evidence, false, nil
	}
	result, err := expr.Run(compiled.program, known)
	if s.evidence == (Flag{}) {
		s.evidence.Detail = excerpt(c.When)
	}
	return s.evidence, result == true, err
}

// use is a function together with its argument.
type use struct{ function, argument string }

// condition is a compiled When.
type condition struct {
	program  *vm.Program
	names    map[string]bool
	patterns map[string]*regexp.Regexp
	negated  map[use]bool // what these find is no evidence for the flag
	mistake  *rules.Error
}

func compile(when string) (*condition, error) {
	c := &condition{names: map[string]bool{}, patterns: map[string]*regexp.Regexp{}, negated: map[use]bool{}}
	var err error
	if c.program, err = expr.Compile(when, expr.Env(facts{}), expr.AsBool(), expr.Patch(c)); err != nil {
		c.mistake = rules.Locate(err)
	}
	if c.mistake != nil {
		return nil, c.mistake.Fix(advice(c.mistake.Problem))
	}
	return c, nil
}

func advice(problem string) string {
	if name, ok := strings.CutPrefix(problem, "unknown name "); ok {
		return yamlfile.Suggest(name, rules.NamesOf[facts]())
	}
	return "write a condition such as: changed(\"app/**\") && !ran(`make\\s+test`)"
}

// arguments says what each function takes.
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

// Visit checks patterns at load, so that none can fail in the night.
func (c *condition) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		c.names[n.Value] = true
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
				c.negated[use{call.Callee.String(), text.Value}] = true
			}
		}
		return false
	})
}
