package draft

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word makes text one word of a bash command, on one line.
func word(text string) string {
	// Quoting for bash fails only on NUL, which no path holds.
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash)
	return quoted
}

func with(command string, arguments []string) string {
	for _, argument := range arguments {
		command += " " + word(argument)
	}
	return command
}

var (
	plainScalar = regexp.MustCompile(`^(\.\./[\w./-]*|[a-z.][\w./-]*( [\w./=-]+)+)$`)
	lineStart   = regexp.MustCompile(`\n(.)`)
	blockScalar = regexp.MustCompile(`^[\pL\pN\pP\pS]([\pL\pM\pN\pP\pS \n]*[\pL\pM\pN\pP\pS])?$`)
)

// scalar writes text as a YAML value whose key or dash is indented by so many spaces.
func scalar(text string, indent int) string {
	switch margin := "\n" + strings.Repeat(" ", indent+2); {
	case plainScalar.MatchString(text):
		return text
	case blockScalar.MatchString(text):
		return "|-" + lineStart.ReplaceAllString("\n"+text, margin+"$1")
	}
	return strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
}
