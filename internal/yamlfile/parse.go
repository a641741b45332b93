package yamlfile

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The parser's work grows with the square of these, so they are checked first.
const (
	maxTokens   = 50_000
	maxDepth    = 32
	maxKeyBytes = 200
)

const quoteFix = "if it is text, put the whole value in single quotes"

func (d *Doc) parse(text string) (*node, error) {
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
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		body = document.Body
	}
	if body == nil {
		return nil, d.ErrorAt(Position{1, 1}, `the file is empty; write its settings as "key: value" lines`)
	}
	return (&builder{doc: d, anchors: map[string]*node{}}).build(body)
}

func (d *Doc) checkTokens(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return d.ErrorAt(positionOf(tokens[maxTokens]), "the file has over %d keys, values and marks; make it smaller", maxTokens)
	}
	var depth nesting
	for _, tk := range tokens {
		switch {
		case depth.after(tk) > maxDepth:
			return d.ErrorAt(positionOf(tk), "values are nested over %d deep; flatten them", maxDepth)
		case tk.NextType() == token.MappingValueType && len(tk.Value) > maxKeyBytes:
			return d.ErrorAt(positionOf(tk), `the text before ":" is too long for a key; %s`, quoteFix)
		case tk.Type == token.TagType:
			// YAML would drop the "!" of "! grep x", and so invert a check.
			return d.ErrorAt(positionOf(tk), `a value cannot start with "!"; %s`, quoteFix)
		}
	}
	return d.checkOneDocument(tokens)
}

func (d *Doc) checkOneDocument(tokens token.Tokens) error {
	var begun bool
	var divider *token.Token
	for _, tk := range tokens {
		switch {
		case tk.Type == token.CommentType:
		case tk.Type == token.DocumentHeaderType || tk.Type == token.DocumentEndType:
			if begun {
				divider = tk
			}
		case divider != nil:
			return d.ErrorAt(positionOf(divider), "a second document starts here; remove the %q or split the file", divider.Value)
		case !strings.HasPrefix(d.line(positionOf(tk)), "%"):
			begun = true
		}
	}
	return nil
}

// nesting follows the depth of a stream of tokens.
type nesting struct {
	brackets int
	indents  []int
}

func (n *nesting) after(tk *token.Token) int {
	switch {
	case tk.Type == token.SequenceStartType || tk.Type == token.MappingStartType:
		n.brackets++
	case tk.Type == token.SequenceEndType || tk.Type == token.MappingEndType:
		n.brackets = max(0, n.brackets-1)
	case tk.Type == token.SequenceEntryType || tk.Type == token.MappingKeyType,
		n.brackets == 0 && tk.NextType() == token.MappingValueType:
		for len(n.indents) > 0 && n.indents[len(n.indents)-1] >= tk.Position.Column {
			n.indents = n.indents[:len(n.indents)-1]
		}
		n.indents = append(n.indents, tk.Position.Column)
	}
	return n.brackets + len(n.indents)
}

func (d *Doc) syntaxError(err error) error {
	at, problem := Position{1, 1}, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, problem = positionOf(syntax.GetToken()), syntax.GetMessage()
	}
	line := d.line(at)
	if indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; strings.Contains(indent, "\t") {
		return d.ErrorAt(at, "this line is indented with a tab; use spaces")
	}
	return d.ErrorAt(at, "this is not valid YAML (%s); check the indentation, brackets and quotes, and %s", problem, quoteFix)
}

func (d *Doc) line(at Position) string {
	return d.lines[min(at.Line, len(d.lines))-1]
}

func positionOf(tk *token.Token) Position {
	if tk == nil || tk.Position == nil {
		return Position{1, 1}
	}
	return Position{Line: max(1, tk.Position.Line), Column: max(1, tk.Position.Column)}
}
