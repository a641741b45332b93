package rules

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// inspector collects an expression's Needs, and finds mistakes that type checking misses.
type inspector struct {
	Needs
	names    []*ast.IdentifierNode
	declared []string          // by let
	called   map[ast.Node]bool // the uses of ran and ran_since_edit that have a literal pattern
	mistake  *Error
}

func inspect(tree *parser.Tree) (Needs, *Error) {
	in := &inspector{called: map[ast.Node]bool{}}
	ast.Walk(&tree.Node, in)
	for _, name := range in.names {
		switch {
		case slices.Contains(in.declared, name.Value):
		case !slices.Contains(variableNames, name.Value):
			in.refuse(name, "unknown name %s; %s", name.Value, configfile.Suggest(name.Value, variableNames))
		case takesPattern(name) && !in.called[name]:
			in.refuse(name, `%s takes one regular expression, written out; write it as in %[1]s("make test")`, name.Value)
		default:
			in.note(name.Value, name.Location().From)
		}
	}
	return in.Needs, in.mistake
}

func takesPattern(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && (name.Value == "ran" || name.Value == "ran_since_edit")
}

func (in *inspector) refuse(node ast.Node, format string, args ...any) {
	in.mistake = cmp.Or(in.mistake, errorAt(node.Location().From, format, args...))
}

func (in *inspector) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		in.names = append(in.names, node)
	case *ast.VariableDeclaratorNode:
		in.declared = append(in.declared, node.Name)
	case *ast.MemberNode:
		in.field(node)
	case *ast.CallNode:
		in.pattern(node)
	case *ast.BuiltinNode:
		in.builtin(node)
	}
}

func (in *inspector) field(node *ast.MemberNode) {
	owner, named := node.Node.(*ast.IdentifierNode)
	field, fixed := node.Property.(*ast.StringNode)
	if !named || !fixed || owner.Value != "last" && owner.Value != "call" {
		return
	}
	if !slices.Contains(callFields, field.Value) {
		in.refuse(field, "%s has no %s; %s", owner.Value, field.Value, configfile.Suggest(field.Value, callFields))
	}
	in.note(owner.Value+"."+field.Value, owner.Location().From)
}

// pattern compiles the argument of ran in advance, so that each command is matched only once.
func (in *inspector) pattern(node *ast.CallNode) {
	text, ok := onlyText(node.Arguments)
	if !ok || !takesPattern(node.Callee) {
		return
	}
	in.called[node.Callee] = true
	pattern, err := regexp.Compile(text)
	if err != nil {
		in.refuse(node.Arguments[0], "%v; escape the character, and put the pattern between backticks", err)
		return
	}
	in.Patterns = append(in.Patterns, pattern)
}

func (in *inspector) builtin(node *ast.BuiltinNode) {
	if _, ok := seconds(node); node.Name == "duration" && !ok {
		in.refuse(node, `duration takes a time with its unit; write it as in duration("90s") or duration("1h30m")`)
	}
	if node.Name == "now" {
		in.refuse(node, "the clock would give another answer after a restart; use elapsed")
	}
}

func onlyText(arguments []ast.Node) (string, bool) {
	if len(arguments) != 1 {
		return "", false
	}
	text, ok := arguments[0].(*ast.StringNode)
	if !ok {
		return "", false
	}
	return text.Value, true
}

// seconds is the value of a call such as duration("10m").
func seconds(node ast.Node) (float64, bool) {
	call, ok := node.(*ast.BuiltinNode)
	if !ok || call.Name != "duration" {
		return 0, false
	}
	text, _ := onlyText(call.Arguments)
	length, err := time.ParseDuration(text)
	return length.Seconds(), err == nil
}

// inSeconds makes durations plain numbers, so that elapsed compares with either.
type inSeconds struct{}

func (inSeconds) Visit(node *ast.Node) {
	if value, ok := seconds(*node); ok {
		ast.Patch(node, &ast.FloatNode{Value: value})
	}
}
