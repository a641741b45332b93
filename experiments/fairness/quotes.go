package fairness

import (
	"regexp"
	"slices"
	"strings"
)

// A shorter statement turns up in a ticket by chance.
const (
	minStatementWords = 3
	minStatementBytes = 16
)

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// statements returns the lines of logic that the solution adds. Declarations are left out, since a fair ticket gives them.
func (c Change) statements() (all []string) {
	for _, s := range c.solution {
		var signatures strings.Builder
		for _, declared := range declarations(s.path, s.after) {
			signatures.WriteString(withoutSpaces(declared.Signature))
		}
		for _, l := range s.added {
			code := strings.TrimRight(withoutSpaces(l.code), "{:;,")
			if len(code) >= minStatementBytes && len(word.FindAllString(l.bare, -1)) >= minStatementWords && !strings.Contains(signatures.String(), code) {
				all = append(all, strings.TrimRight(strings.TrimSpace(l.code), " {:;,"))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func heldIn(text string, statements []string) []string {
	text = withoutSpaces(text)
	return slices.DeleteFunc(slices.Clone(statements), func(code string) bool { return !strings.Contains(text, withoutSpaces(code)) })
}

const tellingStatements = 3

// HeldBy returns the solution's lines that a ticket holds, if they are half of its logic, or three lines or more.
func (c Change) HeldBy(ticket string) []string {
	statements := c.statements()
	if held := heldIn(ticket, statements); len(held) >= tellingStatements || 2*len(held) >= len(statements) {
		return held
	}
	return nil
}

// internalNames returns the words in the solution's changed lines that neither the tests nor a public declaration has.
func (c Change) internalNames() words {
	internal, public := words{}, words{}
	for _, s := range c.solution {
		for _, l := range slices.Concat(s.added, s.removed) {
			internal.add(l.bare)
		}
		for _, declared := range slices.Concat(declarations(s.path, s.before), declarations(s.path, s.after)) {
			public[declared.Name] = public[declared.Name] || !declared.Private()
		}
	}
	for _, s := range c.tests {
		for _, l := range s.after {
			public.add(l.code)
		}
	}
	for name := range internal {
		internal[name] = !public[name]
	}
	return internal
}

var (
	// In prose, these are code: text in backticks, camelCase and snake_case.
	codeInProse = regexp.MustCompile("`[^`]+`" + `|\b(?:[a-z]+[A-Z]|\w*_)\w+`)
	// A passage is a block of code, or a sentence, which also ends with its paragraph or list item.
	passageEnd = regexp.MustCompile("```(?s:.*?)```\\s*" + `|[.!?]\s+|\n\s*\n|\n *[-*] `)
)

// WithoutFix drops the passages of a text that quote the solution, or that name something known only inside it.
func (c Change) WithoutFix(text string) string {
	statements, internal := c.statements(), c.internalNames()
	var kept strings.Builder
	start := 0
	for _, end := range append(passageEnd.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		passage := text[start:end[1]]
		start = end[1]
		named := word.FindAllString(strings.Join(codeInProse.FindAllString(passage, -1), " "), -1)
		if len(heldIn(passage, statements)) == 0 && !slices.ContainsFunc(named, func(name string) bool { return internal[name] }) {
			kept.WriteString(passage)
		} else if separator := text[end[0]:end[1]]; strings.HasPrefix(separator, "\n") || strings.Contains(separator, "\n\n") {
			kept.WriteString(strings.TrimLeft(separator, ".!?"))
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(emptyItem.ReplaceAllString(kept.String(), ""), "\n\n"))
}

var (
	emptyItem  = regexp.MustCompile(`(?m)^ *[-*] *(\n|\z)`)
	blankLines = regexp.MustCompile(`\s*\n\s*\n`)
)
