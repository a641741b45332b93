// Package safetext keeps text from users, agents and models as text, wherever it is shown.
package safetext

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal drops colour codes. It spells out other control characters, bidirectional overrides and
// broken UTF-8 as Go escapes, such as \x1b. It keeps tabs and newlines; CRLF is a newline.
func Terminal(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

// Line is Terminal for a single line: it spells out tabs and newlines too.
func Line(text string) string {
	return escape(text, "")
}

// Markdown makes one line that reads as plain text in a heading, a paragraph or a table cell.
func Markdown(text string) string {
	text = inlineMarkup.Replace(strings.TrimSpace(Line(text)))
	return listMarker.ReplaceAllString(text, `$1\$2$3`)
}

// Comment is Markdown for a site such as GitHub, where @name notifies someone, #1 links to an issue and :name: is a
// picture. A backslash does not stop those, so a zero-width space goes inside them.
func Comment(text string) string {
	return siteMarkup.ReplaceAllStringFunc(Markdown(text), func(mark string) string {
		if mark[0] == ':' {
			return ":" + zeroWidthSpace + mark[1:]
		}
		return mark + zeroWidthSpace
	})
}

const zeroWidthSpace = "&#8203;"

// Spreadsheet makes a CSV cell that a spreadsheet will not run as a formula.
// It is for text only: a negative number would become text too.
func Spreadsheet(text string) string {
	text = Line(text)
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + text
	}
	return text
}

var (
	inlineMarkup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`,
		"<", `\<`, ">", `\>`, "&", `\&`, "|", `\|`, "#", `\#`, "$", `\$`,
		"://", `\://`, "www.", `www\.`, // bare addresses become links
	)
	listMarker = regexp.MustCompile(`^(\d*)([-+.)])( |--|$)`)
	siteMarkup = regexp.MustCompile(`[@#]|(?i:\bGH-)|:[[:alnum:]+-]`)
)

// colourCode matches a change of colour or style, and the two codes that grep, gcc and tput send with one.
var colourCode = regexp.MustCompile(`\x1b(\[[0-9;:]*m|\[0?K|\(B)`)

// Uncoloured drops colour codes, and does not make text safe. Call it before cutting text, which could leave half a code.
func Uncoloured(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colourCode.ReplaceAllString(text, "")
}

func escape(text, keep string) string {
	text = Uncoloured(text)
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		broken := r == utf8.RuneError && size == 1
		if broken || affectsDisplay(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(text[copied:i])
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[i:i+size]), `"`))
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func affectsDisplay(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Brief puts text on one line, and cuts it after the given number of characters.
func Brief(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(Uncoloured(text)), " "))
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}
