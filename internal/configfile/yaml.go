package configfile

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// These bound a file with its aliases written out.
const (
	maxExpandedValues = 100_000
	maxExpandedBytes  = 16 << 20
)

const quoteFix = "if it is text, put the whole value in single quotes"

// ParseYAML parses one YAML document; name is the file that errors point to.
// Every error is an *Error.
func ParseYAML(name string, text []byte) (Value, error) {
	doc, err := parseBytes(name, text)
	if err != nil {
		return Value{}, err
	}
	return doc.root, nil
}

func parseBytes(name string, raw []byte) (*Doc, error) {
	if len(raw) > MaxTextBytes {
		return nil, tooLarge(name, MaxTextBytes)
	}
	text, err := toUTF8(name, raw)
	if err != nil {
		return nil, err
	}
	return parseYAML(name, text)
}

// parseYAML uses goccy/go-yaml, because go.yaml.in/yaml/v3 refuses valid files,
// such as {url: http://host/v1?a=b}, and reports many syntax errors on the wrong line.
func parseYAML(name, text string) (*Doc, error) {
	d := &Doc{name: name, lines: strings.Split(text, "\n")}
	tokens := lexer.Tokenize(text)
	if err := d.checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, d.syntaxError(err)
	}
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			body = document.Body
		}
	}
	if body == nil {
		return nil, d.ErrorAt(fileStart, `the file is empty; write its settings as "key: value" lines`)
	}
	root, err := (&builder{doc: d, anchors: map[string]*node{}}).build(body)
	if err != nil {
		return nil, err
	}
	d.root = root.Value
	return d, nil
}

func (d *Doc) syntaxError(err error) error {
	at, problem := fileStart, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, problem = positionOf(syntax.GetToken()), syntax.GetMessage()
	}
	line := d.line(at)
	if indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; strings.Contains(indent, "\t") {
		return d.ErrorAt(at, "this line is indented with a tab; use spaces")
	}
	return d.ErrorAt(at, "this is not valid YAML (%s); check the indentation, brackets and quotes, and %s", problem, quoteFix)
}

func (d *Doc) line(at Position) string { return d.lines[min(at.Line, len(d.lines))-1] }

func positionOf(tk *token.Token) Position {
	if tk == nil || tk.Position == nil {
		return fileStart
	}
	return Position{Line: max(1, tk.Position.Line), Column: max(1, tk.Position.Column)}
}

// node is a Value under construction, and its size with aliases written out.
type node struct {
	Value
	values, bytes int
}

// builder turns the parser's tree into Values, and resolves aliases and merge keys.
type builder struct {
	doc     *Doc
	anchors map[string]*node
}

func (b *builder) build(source ast.Node) (*node, error) {
	n := &node{Value: Value{file: b.doc.name, at: positionOf(source.GetToken())}, values: 1}
	switch source := source.(type) {
	case *ast.AnchorNode:
		value, err := b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		value, ok := b.anchors[name]
		if !ok {
			return nil, n.Errorf("%q names no anchor above it; %s", "*"+shorten(name), quoteFix)
		}
		*n = *value
	case *ast.MappingNode:
		return n, b.fillMapping(n, source.Values)
	case *ast.MappingValueNode:
		return n, b.fillMapping(n, []*ast.MappingValueNode{source})
	case *ast.SequenceNode:
		return n, b.fillList(n, source.Values)
	case *ast.NullNode:
		n.kind, n.text = Null, source.Token.Value // "null" can be a key
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted, n.block = Scalar, source.Value.Value, true, true
	case ast.ScalarNode:
		n.kind, n.text = Scalar, source.GetToken().Value
		n.quoted = source.GetToken().Indicator == token.QuotedScalarIndicator
	default:
		return nil, n.Errorf("this is not a plain key or value; %s", quoteFix)
	}
	n.bytes = max(n.bytes, len(n.text))
	return n, nil
}

func (b *builder) fillList(n *node, items []ast.Node) error {
	n.kind = List
	for _, item := range items {
		child, err := b.build(item)
		if err != nil {
			return err
		}
		if err := n.addSize(child); err != nil {
			return err
		}
		n.items = append(n.items, child.Value)
	}
	return nil
}

func (b *builder) fillMapping(n *node, entries []*ast.MappingValueNode) error {
	n.kind, n.fields = Mapping, map[string]Value{}
	seen := map[string]Position{}
	var merged []Value
	for _, entry := range entries {
		key, child, err := b.buildEntry(entry)
		if err != nil {
			return err
		}
		if first, ok := seen[key]; ok {
			return b.doc.ErrorAt(child.keyAt, "the key %q is already on line %d; keep only one", key, first.Line)
		}
		seen[key] = child.keyAt
		if err := n.addSize(child); err != nil {
			return err
		}
		switch {
		case !entry.Key.IsMergeKey():
			n.order, n.fields[key] = append(n.order, key), child.Value
		case child.kind == List:
			merged = child.items
		default:
			merged = []Value{child.Value}
		}
	}
	return b.merge(n, merged, seen)
}

func (b *builder) buildEntry(entry *ast.MappingValueNode) (string, *node, error) {
	key, err := b.build(entry.Key)
	if err != nil {
		return "", nil, err
	}
	value, err := b.build(entry.Value)
	if err != nil {
		return "", nil, err
	}
	value.keyAt = key.at
	if value.kind != Scalar {
		value.at = key.at
	}
	return key.text, value, nil
}

// merge adds the entries that "<<" brings in, unless their keys are taken.
func (b *builder) merge(n *node, sources []Value, seen map[string]Position) error {
	for _, source := range sources {
		if source.kind != Mapping {
			return b.doc.ErrorAt(seen["<<"], `"<<" merges mappings only; give it the alias of one`)
		}
		for _, key := range source.order {
			if _, taken := seen[key]; !taken {
				seen[key] = source.fields[key].keyAt
				n.order, n.fields[key] = append(n.order, key), source.fields[key]
			}
		}
	}
	return nil
}

func (n *node) addSize(child *node) error {
	n.values += child.values
	n.bytes += child.bytes
	if n.values > maxExpandedValues || n.bytes > maxExpandedBytes {
		return n.Errorf("aliases expand this to over %d values or %d MiB; use fewer", maxExpandedValues, maxExpandedBytes>>20)
	}
	return nil
}
