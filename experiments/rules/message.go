package rules

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
)

// Message is text for the model, with {{ expressions }} in it.
type Message struct {
	Needs
	texts  []string // the literal text before, between and after the values
	values []expression
}

func compileMessage(source string, beforeCall bool) (*Message, *Error) {
	m := &Message{}
	for rest := source; ; {
		text, opened, found := strings.Cut(rest, "{{")
		if m.texts = append(m.texts, text); !found {
			return m, m.checkMoment(beforeCall)
		}
		offset := utf8.RuneCountInString(source[:len(source)-len(opened)])
		inner, after, closed := strings.Cut(opened, "}}")
		if !closed {
			return nil, errorAt(offset-len("{{"), `{{ is never closed; add }}, or write {{ "{{" }} for the braces themselves`)
		}
		value, mistake := compileValue(inner)
		if mistake != nil {
			mistake.Offset += offset
			return nil, mistake
		}
		m.include(value.Needs, offset)
		m.values, rest = append(m.values, value), after
	}
}

func compileValue(source string) (expression, *Error) {
	value, mistake := compile(source)
	if mistake == nil && value.program.Node().Type() == reflect.TypeFor[Call]() {
		mistake = errorAt(0, "a call is not text; name a part of it, such as last.command")
	}
	return value, mistake
}

// Render fills in the values. They are never read as expressions again.
func (m *Message) Render(facts *Facts) (string, error) {
	var text strings.Builder
	for i, part := range m.values {
		value, err := expr.Run(part.program, facts.valuesFor(part.Needs))
		if err != nil {
			return "", fmt.Errorf("in its message: %s", Locate(err).Problem)
		}
		if number, ok := value.(float64); ok {
			value = rounded(number)
		}
		text.WriteString(m.texts[i] + fmt.Sprint(value))
	}
	return strings.ToValidUTF8(text.String()+m.texts[len(m.values)], "\uFFFD"), nil
}

// rounded keeps two decimals, or two digits of a number below 1.
func rounded(x float64) string {
	if math.Abs(x) < 1 {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64)
}
