package configfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// The YAML parser takes time quadratic in these, so they are checked before it runs.
const (
	maxTokens   = 50_000
	maxDepth    = 32
	maxKeys     = 1000 // in one mapping
	maxKeyBytes = 200
)

var innerTab = regexp.MustCompile(`\S *\t[ \t]*\S`)

func (d *Doc) checkTokens(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return d.ErrorAt(positionOf(tokens[maxTokens]), "the file has over %d keys, values and marks; make it smaller", maxTokens)
	}
	var depth nesting
	for _, tk := range tokens {
		depth.follow(tk)
		switch {
		case len(depth.levels) > 0 && depth.levels[len(depth.levels)-1].keys > maxKeys:
			return d.ErrorAt(positionOf(tk), "this mapping has over %d keys; split the file", maxKeys)
		case depth.brackets+len(depth.levels) > maxDepth:
			return d.ErrorAt(positionOf(tk), "values are nested over %d deep; flatten them", maxDepth)
		}
		if err := d.checkSpelling(tk); err != nil {
			return err
		}
	}
	return d.checkOneDocument(tokens)
}

// checkSpelling refuses what the parser would misread, or report obscurely.
func (d *Doc) checkSpelling(tk *token.Token) error {
	at := positionOf(tk)
	unquoted := tk.Type == token.StringType && tk.PreviousType() != token.LiteralType && tk.PreviousType() != token.FoldedType
	switch {
	case unquoted && (strings.HasPrefix(tk.Value, "\u00a0") || strings.Contains(tk.Value, ":\u00a0")):
		return d.ErrorAt(at, "there is a non-breaking space here, as in text copied from a web page; type a plain space")
	case unquoted && innerTab.MatchString(tk.Origin) && !strings.Contains(tk.Value, "\t"):
		// The parser drops a tab from the middle of unquoted text.
		return d.ErrorAt(at, "there is a tab inside this value; use a space, or put the whole value in single quotes")
	case tk.Type == token.DoubleQuoteType && innerTab.MatchString(tk.Origin):
		// The parser skips characters after such a value.
		return d.ErrorAt(at, `there is a tab inside these double quotes; write it as \t`)
	case tk.NextType() == token.MappingValueType && len(tk.Value) > maxKeyBytes:
		return d.ErrorAt(at, `the text before ":" is too long for a key; %s`, quoteFix)
	case tk.Type == token.TagType:
		// YAML would drop the "!" of "! grep x", and so invert a check.
		return d.ErrorAt(at, `a value cannot start with "!"; %s`, quoteFix)
	}
	return nil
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

// nesting tracks the depth of a stream of tokens.
type nesting struct {
	brackets int
	levels   []level
}

// level is an open block: its indentation, and how many keys it has had.
type level struct{ column, keys int }

func (n *nesting) follow(tk *token.Token) {
	switch {
	case tk.Type == token.SequenceStartType || tk.Type == token.MappingStartType:
		n.brackets++
	case tk.Type == token.SequenceEndType || tk.Type == token.MappingEndType:
		n.brackets = max(0, n.brackets-1)
	case tk.Type == token.SequenceEntryType:
		n.enter(tk.Position.Column)
	case tk.Type == token.MappingKeyType, n.brackets == 0 && tk.NextType() == token.MappingValueType:
		n.enter(tk.Position.Column).keys++
	}
}

// enter closes the blocks that are indented past column, and returns the one at column.
func (n *nesting) enter(column int) *level {
	n.levels = slices.DeleteFunc(n.levels, func(l level) bool { return l.column > column })
	if len(n.levels) == 0 || n.levels[len(n.levels)-1].column < column {
		n.levels = append(n.levels, level{column: column})
	}
	return &n.levels[len(n.levels)-1]
}
