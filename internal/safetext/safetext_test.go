package safetext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 \uFFFD":  "plain é 日本 \uFFFD",
		"a\tb\nc\r\nd":       "a\tb\nc\nd",
		"\x1b[31mred\x1b[0m": "red",
		"50%\r100%\a\x00":    `50%\r100%\a\x00`,
		"\u009b\x7f\xff":     `\u009b\x7f\xff`,
		"a\u202eb\u2066":     `a\u202eb\u2066`,
	} {
		require.Equal(t, want, Terminal(text))
	}
}

func TestOnlyColourCodesAreDropped(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;38;5;196ma\x1b[m \x1b[4:3mb\x1b(B\x1b[m": "a b",
		"\x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K":             "match",
		"\x1b[8mhidden":                                  "hidden",
		"\x1b[2J\x1b[1A\x1b]0;title\a":                   `\x1b[2J\x1b[1A\x1b]0;title\a`,
		"\x1b\x1b[0m[31m":                                `\x1b[31m`, // what dropping joins is still spelled out
	} {
		require.Equal(t, want, Terminal(text))
		require.Equal(t, want, Line(text))
	}
	require.Equal(t, "abc...", Brief("a\x1b[31mbcd", 3))
}

func TestLine(t *testing.T) {
	require.Equal(t, `a\tb\r\nc\u2028`, Line("a\tb\r\nc\u2028"))
}

func TestMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"with-docs -0.25": "with-docs -0.25",
		"-0.25":           "-0.25",
		"a|b\nc":          `a\|b\\nc`,
		"<b>*x*</b>":      `\<b\>\*x\*\</b\>`,
		"![x](http://a)":  `!\[x\](http\://a)`,
		"    # title":     `\# title`,
		"- item":          `\- item`,
		"---":             `\---`,
		"12. item":        `12\. item`,
	} {
		require.Equal(t, want, Markdown(text))
	}
}

func TestComment(t *testing.T) {
	for text, want := range map[string]string{
		"Finding: high-effort -0.25": "Finding: high-effort -0.25",
		"@org/team @@a":              "@&#8203;org/team @&#8203;@&#8203;a",
		"#1 gh-2":                    `\#&#8203;1 gh-&#8203;2`,
		":+1: <b>":                   `:&#8203;+1: \<b\>`,
		"&#64;a":                     `\&\#&#8203;64;a`,
	} {
		require.Equal(t, want, Comment(text))
	}
}

func TestSpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a=b": "a=b", "=1+1": "'=1+1", "  +1": "'  +1", "-x": "'-x", "@sum": "'@sum", "\t=1": `\t=1`,
	} {
		require.Equal(t, want, Spreadsheet(text))
	}
}

func TestAnyBytesBecomePrintable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		raw := make([]byte, random.IntN(20))
		for i := range raw {
			raw[i] = byte(random.UintN(256))
		}
		line := Line(string(raw))
		require.True(t, utf8.ValidString(line))
		require.False(t, strings.ContainsFunc(line, unicode.IsControl))
		require.Equal(t, line, Line(line))
	}
}
