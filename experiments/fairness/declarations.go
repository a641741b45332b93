package fairness

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Declaration is something that code outside its own function can name.
type Declaration struct {
	Path      string
	Name      string
	Within    string // the first line of the class or type that holds it, if any
	Signature string // on one line, with no body or value
	Doc       []string

	owner string // the name in Within
	line  int
}

const modifiers = `(?:(?:export|default|declare|abstract|public|protected|static|readonly|async|unsafe|get|set|pub(?:\(\w+\))?) +)*`

var (
	declaresFunction = regexp.MustCompile(`^` + modifiers + `(?:func(?: *\([^)]*\))?|def|(?:const )?fn|function\*?) +(?:self\.)?(\w+)`)
	declaresType     = regexp.MustCompile(`^` + modifiers + `(?:class|module|mod|namespace|type|struct|enum|trait|interface|impl(?:<[^>]*>)?(?: .* for)?) +(\w+)`)
	declaresVariable = regexp.MustCompile(`^` + modifiers + `(?:const|let|var|attr_\w+|alias_method|alias) +:?(\w+)`)
	assigns          = regexp.MustCompile(`^(?:\w+\.)*(\w+) *(?::[^=]+)?=[^=]`)
	// A field, a variant, or a method with no keyword. Outside a type or a group, these would be statements.
	declaresMember = regexp.MustCompile(`^` + modifiers + `(\w+)\?? *(?:$|[=:,]|\(.*[{,]$|\($| [\w*\[])`)
	startsGroup    = regexp.MustCompile(`^(?:const|var|type) \($|^class << self`)
	setsAttribute  = regexp.MustCompile(`^(?:self|this)\.(\w+)(?::[^=]+)? = `)
	// These start a statement, and look like a field followed by its type.
	keywords = wordsOf("if else elif elsif for while try except finally return raise throw with import from package use require " +
		"require_relative include extend end pass private protected public export switch case begin rescue unless assert del func")
)

// declarations lists what a file declares, apart from the variables inside functions.
func declarations(file string, lines []line) (found []Declaration) {
	var around []int // the lines that the current one is indented under
	for n, l := range lines {
		text := strings.TrimSpace(l.bare)
		if text == "" || strings.HasPrefix(text, ")") || l.bare != "" && len(l.literals) > 0 && strings.Trim(text, "\"'`") == "" {
			continue
		}
		for len(around) > 0 && lines[around[len(around)-1]].indent() >= l.indent() {
			around = around[:len(around)-1]
		}
		if declared, ok := declarationAt(lines, n, around); ok {
			declared.Path, declared.line, declared.Doc = file, n, docOf(lines, n)
			found = append(found, declared)
		}
		around = append(around, n)
	}
	return found
}

func declarationAt(lines []line, n int, around []int) (declared Declaration, ok bool) {
	local := false
	for _, outer := range around {
		text := strings.TrimSpace(lines[outer].bare)
		if name := firstGroup(declaresType, text); name != "" {
			declared.owner, declared.Within = name, strings.TrimRight(text, " {:")
		} else if !startsGroup.MatchString(text) {
			local = true
		}
	}
	text := strings.TrimSpace(lines[n].bare)
	if local {
		declared.Name = firstGroup(setsAttribute, text)
		declared.Signature = declared.Name
		return declared, declared.Name != "" && declared.owner != ""
	}
	declared.Name = cmp.Or(firstGroup(declaresFunction, text), firstGroup(declaresType, text), firstGroup(declaresVariable, text), firstGroup(assigns, text))
	if len(around) > 0 {
		declared.Name = cmp.Or(declared.Name, firstGroup(declaresMember, text))
	}
	if strings.Contains(declared.Within, "interface") {
		declared.Name = cmp.Or(declared.Name, word.FindString(text))
	}
	declared.Signature = signatureAt(lines, n)
	return declared, declared.Name != "" && !keywords[declared.Name] && !startsGroup.MatchString(text)
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

const maxSignatureLines = 40

var (
	tidyBrackets    = strings.NewReplacer("( ", "(", ", )", ")", " )", ")")
	valueIsFunction = regexp.MustCompile(`^ *(?:async )?(?:function\b|func\(|(?:<.*>)?\(.*=>)`)
)

// signatureAt joins a declaration's lines until its brackets close, and cuts off its body or value.
func signatureAt(lines []line, n int) string {
	var joined string
	depth := 0
	for _, l := range lines[n:min(len(lines), n+maxSignatureLines)] {
		joined += " " + l.code
		if depth += strings.Count(l.bare, "(") - strings.Count(l.bare, ")"); depth <= 0 {
			break
		}
	}
	joined = tidyBrackets.Replace(strings.Join(strings.Fields(joined), " "))
	isType := declaresType.MatchString(joined)
	for at, character := range joined {
		switch {
		case at == 0:
			depth = 0
		case character == '(':
			depth++
		case character == ')':
			depth--
		case depth > 0:
		case strings.HasPrefix(joined[at:], " {"), strings.HasPrefix(joined[at:], " =>"):
			return joined[:at]
		case strings.HasPrefix(joined[at:], " = ") && !isType && !valueIsFunction.MatchString(joined[at+2:]):
			return joined[:at]
		}
	}
	return strings.TrimRight(joined, ":;,")
}

const maxDocLines = 20

var commentMarks = regexp.MustCompile(`^\s*(?:"""|[/*#!]+)?\s*|\s*(?:"""|\*/)?\s*$`)

// docOf returns the comment above a declaration, or else the docstring below it.
func docOf(lines []line, n int) (doc []string) {
	end := n
	for end > 0 && strings.IndexAny(strings.TrimSpace(lines[end-1].bare), "@#") == 0 { // decorators and attributes
		end--
	}
	if end > 1 && lines[end-1].code+lines[end-1].comment == "" && strings.HasSuffix(lines[end-2].comment, "*/") {
		end--
	}
	start := end
	for start > 0 && lines[start-1].blank() && lines[start-1].comment != "" {
		start--
	}
	comment := lines[start:end]
	if len(comment) == 0 {
		comment = docstringOf(lines[n:])
	}
	for _, l := range comment[:min(len(comment), maxDocLines)] {
		if text := commentMarks.ReplaceAllString(l.comment, ""); strings.Trim(text, "/") != "" {
			doc = append(doc, text)
		}
	}
	return doc
}

// docstringOf returns the docstring of the Python declaration that some lines start with.
func docstringOf(lines []line) []line {
	header := slices.IndexFunc(lines[:min(len(lines), maxSignatureLines)], func(l line) bool { return strings.HasSuffix(l.bare, ":") })
	body := lines[header+1:]
	if header < 0 || !strings.ContainsAny(lines[0].bare, "(:") || len(body) == 0 || !strings.HasPrefix(body[0].comment, `"""`) {
		return nil
	}
	if end := slices.IndexFunc(body, func(l line) bool { return !l.blank() }); end >= 0 {
		return body[:end]
	}
	return body
}

// Private reports whether the language's convention keeps the name from other code.
func (d Declaration) Private() bool {
	if path.Ext(d.Path) == ".go" {
		return d.Name[:1] == strings.ToLower(d.Name[:1])
	}
	return isPrivate(d.Name)
}

func isPrivate(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.HasSuffix(name, "__")
}

// changedDeclaration is one that a change adds, or whose signature gains words.
type changedDeclaration struct {
	Declaration
	gained words // the words that its signature did not have
	isNew  bool
}

func (s source) changedDeclarations() (changed []changedDeclaration) {
	old := declarations(s.path, s.before)
	for _, declared := range declarations(s.path, s.after) {
		c := changedDeclaration{Declaration: declared, gained: wordsOf(declared.Signature), isNew: true}
		for _, earlier := range old {
			if earlier.Name == declared.Name && earlier.owner == declared.owner {
				c.isNew = false
				for kept := range wordsOf(earlier.Signature) {
					delete(c.gained, kept)
				}
				c.Doc = slices.DeleteFunc(c.Doc, func(text string) bool { return slices.Contains(earlier.Doc, text) })
			}
		}
		if len(c.gained) > 0 {
			changed = append(changed, c)
		}
	}
	return changed
}
