package yamlfile

import (
	"slices"
	"strconv"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// These bound a file with its aliases written out.
const (
	maxValues        = 100_000
	maxExpandedBytes = 16 << 20
)

type kind int

const (
	empty kind = iota
	scalar
	list
	mapping
)

func (k kind) String() string {
	return [...]string{"empty", "a single value", "a list", "a mapping"}[k]
}

// node is a value with its aliases and merges resolved.
type node struct {
	kind     kind
	at       Position // of a scalar itself; of the key above anything else
	key      string   // set in a mapping's children
	keyAt    Position
	text     string // a scalar as it was typed, less its quotes
	block    bool   // the text starts on the line after a "|" or ">"
	plain    bool   // the text was not quoted
	children []*node

	values, bytes int // its size with aliases written out
}

func (n *node) child(step string) *node {
	if n.kind == list {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.children) {
			return n.children[i]
		}
		return nil
	}
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == step }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// builder turns the parser's tree into nodes.
type builder struct {
	doc     *Doc
	anchors map[string]*node
}

func (b *builder) build(source ast.Node) (*node, error) {
	n := &node{at: positionOf(source.GetToken()), values: 1}
	switch source := source.(type) {
	case *ast.AnchorNode:
		value, err := b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		value, ok := b.anchors[name]
		if !ok {
			return nil, b.doc.ErrorAt(n.at, "%q names no anchor above it; %s", "*"+shorten(name), quoteFix)
		}
		*n = *value
	case *ast.MappingNode:
		n.kind = mapping
		return n, b.fillMapping(n, source.Values)
	case *ast.MappingValueNode:
		n.kind = mapping
		return n, b.fillMapping(n, []*ast.MappingValueNode{source})
	case *ast.SequenceNode:
		n.kind = list
		return n, b.fillList(n, source.Values)
	case *ast.NullNode:
		n.text = source.Token.Value
	case *ast.LiteralNode:
		n.kind, n.text, n.block = scalar, source.Value.Value, true
	case ast.ScalarNode:
		n.kind, n.text = scalar, source.GetToken().Value
		n.plain = source.GetToken().Indicator != token.QuotedScalarIndicator
	default:
		return nil, b.doc.ErrorAt(n.at, "this is not a plain key or value; %s", quoteFix)
	}
	n.bytes = max(n.bytes, len(n.text))
	return n, nil
}

func (b *builder) fillList(n *node, items []ast.Node) error {
	for _, item := range items {
		child, err := b.build(item)
		if err != nil {
			return err
		}
		if err := b.grow(n, child); err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	return nil
}

func (b *builder) fillMapping(n *node, entries []*ast.MappingValueNode) error {
	seen := map[string]Position{}
	var merged []*node
	for _, entry := range entries {
		child, err := b.buildEntry(entry)
		if err != nil {
			return err
		}
		if first, ok := seen[child.key]; ok {
			return b.doc.ErrorAt(child.keyAt, "the key %q is already on line %d; keep only one", child.key, first.Line)
		}
		seen[child.key] = child.keyAt
		if err := b.grow(n, child); err != nil {
			return err
		}
		switch {
		case !entry.Key.IsMergeKey():
			n.children = append(n.children, child)
		case child.kind == list:
			merged = child.children
		default:
			merged = []*node{child}
		}
	}
	return b.merge(n, merged, seen)
}

func (b *builder) buildEntry(entry *ast.MappingValueNode) (*node, error) {
	key, err := b.build(entry.Key)
	if err != nil {
		return nil, err
	}
	value, err := b.build(entry.Value)
	if err != nil {
		return nil, err
	}
	value.key, value.keyAt = key.text, key.at
	if value.kind != scalar {
		value.at = key.at
	}
	return value, nil
}

// merge adds the entries that "<<" brings in, unless their keys are taken.
func (b *builder) merge(n *node, sources []*node, seen map[string]Position) error {
	for _, source := range sources {
		if source.kind != mapping {
			return b.doc.ErrorAt(seen["<<"], `"<<" merges mappings only; give it the alias of one`)
		}
		for _, child := range source.children {
			if _, taken := seen[child.key]; !taken {
				seen[child.key] = child.keyAt
				n.children = append(n.children, child)
			}
		}
	}
	return nil
}

func (b *builder) grow(n, child *node) error {
	n.values += child.values
	n.bytes += child.bytes
	if n.values > maxValues || n.bytes > maxExpandedBytes {
		return b.doc.ErrorAt(n.at, "aliases expand this to over %d values or %d MiB; use fewer", maxValues, maxExpandedBytes>>20)
	}
	return nil
}
