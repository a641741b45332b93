package fairness

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Change is a solution and the hidden tests that go with it.
type Change struct {
	solution, tests []source
	tested          words // in the lines that the tests add, strings included
}

// Read reads a change. Of the solution, only code counts.
func Read(solution, tests []File) Change {
	c := Change{solution: read(lists.Filter(solution, func(file File) bool { return IsCode(file.Path) })), tests: read(tests), tested: words{}}
	for _, l := range addedIn(c.tests) {
		c.tested.add(l.code)
	}
	return c
}

func addedIn(sources []source) (lines []line) {
	for _, s := range sources {
		lines = append(lines, s.added...)
	}
	return lines
}

// Kind is what sort of thing the tests need.
type Kind string

// The kinds.
const (
	Name      Kind = "name"
	Text      Kind = "text"
	ErrorType Kind = "error type"
)

// Need is something that the solution brings, the tests rely on, and the starting files do not tell.
type Need struct {
	Kind    Kind
	Text    string
	Whole   string // for a Text, the solution's string that holds it
	Private bool   // a Name that other code is not meant to use

	common bool // the starting files have the same word, for something else
}

// ToldIn reports whether a ticket states the need.
func (n Need) ToldIn(ticket string) bool { return n.foundIn([]byte(ticket)) }

func (n Need) foundIn(content []byte) bool {
	if !bytes.Contains(content, []byte(n.Text)) {
		return false
	}
	return n.Kind == Text || wholeWord(n.Text).Match(content)
}

func wholeWord(name string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`)
}

// Needs lists what the tests need beyond the starting files, which are the stored folder start.
func (c Change) Needs(store *filetree.Store, start filetree.ID) ([]Need, error) {
	all := slices.Concat(c.names(), c.texts())
	needs := slices.Clone(all)
	err := store.Walk(start, func(_ string, entry filetree.Entry) (bool, error) {
		if entry.Kind != filetree.File || entry.Size > maxSourceBytes || len(needs) == 0 {
			return len(needs) > 0, nil
		}
		content, err := store.Content(entry)
		needs = slices.DeleteFunc(needs, func(need Need) bool { return need.foundIn(content) })
		return false, err
	})
	for _, need := range all {
		if need.Private && !slices.Contains(needs, need) && c.declaresAnew(need.Text) {
			need.common = true
			needs = append(needs, need)
		}
	}
	return append(needs, c.errorTypes()...), err
}

// declaresAnew reports whether the solution declares a name that its files did not, and the tests call it or take it from an object.
func (c Change) declaresAnew(name string) bool {
	named := func(declared Declaration) bool { return declared.Name == name }
	declared := false
	for _, s := range c.solution {
		if slices.ContainsFunc(declarations(s.path, s.before), named) {
			return false
		}
		declared = declared || slices.ContainsFunc(declarations(s.path, s.after), named)
	}
	use := regexp.MustCompile(`\.` + name + `\b|(?:^|[^.\w])` + name + `[({]|\bimport .*\b` + name + `\b`)
	return declared && slices.ContainsFunc(addedIn(c.tests), func(l line) bool { return use.MatchString(l.code) })
}

var (
	// An option may be declared nowhere: the solution reads it from an object, and the tests write it as a key.
	readsOption  = regexp.MustCompile(`[.:](\w+)(?:$|[^\w(])`)
	writesOption = regexp.MustCompile(`(\w+)(?:: |=[^=])`)
)

func (c Change) names() []Need {
	private, options := map[string]bool{}, words{}
	for _, l := range addedIn(c.tests) {
		for _, match := range writesOption.FindAllStringSubmatch(l.bare, -1) {
			options[match[1]] = true
		}
	}
	for _, s := range c.solution {
		for _, l := range s.added {
			for _, match := range readsOption.FindAllStringSubmatch(l.bare, -1) {
				if options[match[1]] {
					private[match[1]] = isPrivate(match[1])
				}
			}
		}
		for _, declared := range s.changedDeclarations() {
			for name := range declared.gained {
				if name == declared.Name {
					private[name] = declared.Private()
				} else if options[name] && !declared.Private() { // a parameter that the tests pass by name
					private[name] = isPrivate(name)
				}
			}
		}
		if module := moduleOf(s.path); len(s.before) == 1 && module != "" {
			private[module] = isPrivate(module)
		}
	}
	var needs []Need
	for _, name := range slices.Sorted(maps.Keys(private)) {
		if c.tested[name] {
			needs = append(needs, Need{Kind: Name, Text: name, Private: private[name]})
		}
	}
	return needs
}

// moduleOf is the name by which tests would import a file.
func moduleOf(file string) string {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if path.Ext(file) == ".go" || slices.Contains([]string{"__init__", "index", "mod"}, name) {
		name = path.Base(path.Dir(file))
	}
	return word.FindString(name)
}

const (
	minTextBytes = 4
	maxLiterals  = 2000 // every pair is compared
)

var (
	placeholder = regexp.MustCompile(`%(?:\[\d\])?[-+#\d.]*[a-zA-Z]|[$#]?\{[^}]*\}|\$\w+|\.[*+]\??|\\[ntr]`)
	importsCode = regexp.MustCompile(`^\s*(?:import\b|(?:\w+ )?""$)|\b(?:from|require\w*) ?\(?['"]`)
)

// fixedParts returns the parts of a string that are neither placeholders nor wildcards.
func fixedParts(literal string) (parts []string) {
	for _, part := range placeholder.Split(literal, -1) {
		if part = strings.Trim(strings.ReplaceAll(part, `\`, ""), " \t^$'\""); len(part) >= minTextBytes && word.MatchString(part) {
			parts = append(parts, part)
		}
	}
	return parts
}

func addedLiterals(sources []source) (literals []string) {
	for _, s := range sources {
		for _, l := range s.added {
			if !importsCode.MatchString(l.bare) || path.Ext(s.path) == ".py" {
				literals = append(literals, l.literals...)
			}
		}
	}
	return literals[:min(len(literals), maxLiterals)]
}

// texts finds the text that a new string of the tests shares with one of the solution.
func (c Change) texts() (needs []Need) {
	var expected []string
	for _, literal := range addedLiterals(c.tests) {
		expected = append(expected, fixedParts(literal)...)
	}
	seen := words{}
	for _, literal := range addedLiterals(c.solution) {
		for _, part := range fixedParts(literal) {
			for _, wanted := range expected {
				shared := part
				if len(wanted) < len(part) {
					shared = wanted
				}
				// One word inside a longer string is most likely there by chance.
				telling := part == wanted || len(word.FindAllString(shared, 2)) > 1
				if telling && !seen[shared] && strings.Contains(part, shared) && strings.Contains(wanted, shared) {
					seen[shared], needs = true, append(needs, Need{Kind: Text, Text: shared, Whole: strings.TrimSpace(literal)})
				}
			}
		}
	}
	return needs
}

var (
	errorName = regexp.MustCompile(`\b[A-Z]\w*(?:Error|Exception|Warning)\b`)
	catches   = regexp.MustCompile(`\b(?:except|rescue|catch|import|func|class)\b`)
)

// errorTypes finds the errors that the solution newly raises and the tests expect. The starting files may well name them elsewhere.
func (c Change) errorTypes() (needs []Need) {
	raised := map[string]int{}
	count := func(lines []line, by int) {
		for _, l := range lines {
			for _, name := range errorName.FindAllString(l.bare, -1) {
				if !catches.MatchString(l.bare) {
					raised[name] += by
				}
			}
		}
	}
	for _, s := range c.solution {
		count(s.added, 1)
		count(s.removed, -1)
	}
	for _, name := range slices.Sorted(maps.Keys(raised)) {
		if raised[name] > 0 && c.tested[name] {
			needs = append(needs, Need{Kind: ErrorType, Text: name})
		}
	}
	return needs
}

// Interface lists the declarations that the solution adds or changes, and that the tests use. A new one that is private is left out.
func (c Change) Interface() (used []Declaration) {
	for _, s := range c.solution {
		for _, declared := range s.changedDeclarations() {
			named := c.tested[declared.Name] || c.tested[declared.owner] && slices.Contains([]string{"__init__", "initialize", "constructor"}, declared.Name)
			passesMore := declared.isNew || strings.Contains(declared.Signature, "(") && slices.ContainsFunc(slices.Collect(maps.Keys(declared.gained)), func(name string) bool { return c.tested[name] })
			newAndPrivate := declared.isNew && (declared.Private() || isPrivate(declared.owner))
			if named && (passesMore || s.isTyped()) && !newAndPrivate {
				used = append(used, declared.Declaration)
			}
		}
	}
	return used
}

// isTyped reports whether tests would not compile against another signature.
func (s source) isTyped() bool { return path.Ext(s.path) == ".go" || path.Ext(s.path) == ".rs" }

// Without returns a patch whose added lines have another spelling in place of the need. Tests that pass with the
// patch, and fail with the result, do need it.
func (n Need) Without(patch string) string {
	spelling, other := wholeWord(n.Text), n.Text+"Renamed"
	if n.Kind == Text {
		spelling, other = regexp.MustCompile(regexp.QuoteMeta(n.Text)), word.ReplaceAllString(n.Text, "${0}x")
	}
	var edited strings.Builder
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "+") || n.Kind == Name && !n.common { // a name may be that of a new file, and is in no old line
			line = spelling.ReplaceAllLiteralString(line, other)
		}
		edited.WriteString(line)
	}
	return edited.String()
}
