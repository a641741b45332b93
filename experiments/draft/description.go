package draft

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/fairness"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Description holds the parts of a fair ticket.
type Description struct {
	Change   fairness.Change
	Text     string // what the authors said, without what gives the fix away
	Failures []Failure
	Skipped  []string // the titles of the tests that do not count

	declarations []fairness.Declaration
	needs        []fairness.Need
	upkeep       bool // the message is about the code's form, and no changelog says what users see
}

// Failure is a test that fails before the work. Its message is empty unless it says what was expected.
type Failure struct{ Title, Message string }

// Describe describes a ticket. The stored folder start holds the task's starting files.
func (t *Task) Describe(ctx context.Context, index int, store *filetree.Store, start filetree.ID) (d Description, err error) {
	// An agent's own code for an earlier ticket may have other names than that ticket's solution.
	var solution []fairness.File
	var told string
	for n, ticket := range t.Tickets[:index+1] {
		files, err := ticket.Commit.files(ctx, lists.Filter(ticket.Commit.rest, func(changed change) bool { return fairness.IsCode(changed.path) }))
		if err != nil {
			return d, err
		}
		if solution = append(solution, files...); n < index {
			told += ticket.Prompt + "\n"
		}
	}
	c := t.Tickets[index].Commit
	tests, err := c.files(ctx, kept(c.tests))
	if err != nil {
		return d, err
	}
	d.Change = fairness.Read(solution, tests)
	if d.needs, err = d.Change.Needs(store, start); err != nil {
		return d, err
	}
	d.needs = slices.DeleteFunc(d.needs, func(need fairness.Need) bool { return need.Kind != fairness.ErrorType && need.ToldIn(told) })
	d.declarations = slices.DeleteFunc(d.Change.Interface(), func(declared fairness.Declaration) bool { return strings.Contains(told, declared.Signature) })
	message, err := c.fullMessage(ctx)
	if err != nil {
		return d, err
	}
	entry, err := c.addedProse(ctx, changelog.MatchString)
	if err != nil {
		return d, err
	}
	d.Text, d.upkeep = d.Change.WithoutFix(message+"\n\n"+entry), upkeep.MatchString(message) && (entry == "" || d.Change.WithoutFix(entry) != entry)
	if d.Text == "" || d.Words() >= enoughWords {
		return d, nil
	}
	docs, err := c.addedProse(ctx, func(file string) bool { return isDocumentation(file) && !changelog.MatchString(file) })
	if docs = d.Change.WithoutFix(docs); docs != "" {
		d.Text += "\n\nThe documentation is to say:\n\n" + docs
	}
	return d, err
}

var (
	trailer = regexp.MustCompile(`(?im)^ *(?:(?:[a-z-]+-by|change-id|ref|\[?git-p4|git-svn-id): .*|merge (?:pull request|branch) .*|see merge request .*|\(cherry picked .*|-{3,}|` +
		`(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see):? +(?:[\w/]*#\d+|https://\S+)\.?) *$`)
	// The agent can follow none of these.
	reference  = regexp.MustCompile(" *\\((?:\\w+ )?#\\d+\\)|(?:\\s+(?:by|in|from))? *[{:](?:issue|pr)[}:]`\\d+`")
	tidyLines  = strings.NewReplacer("\r\n", "\n", "\t", "    ")
	emptyLines = regexp.MustCompile(`\s*\n\s*\n`)

	changelog = regexp.MustCompile(`(?i)(^|/)((change(log|s)|history|news|release[-_]?notes)(\.(md|rst|txt|rdoc|adoc))?|(\.changeset|changelog\.d|changelog|newsfragments)/[^/]+)$`)
	heading   = regexp.MustCompile(`(?i)^(#|[-=~^]{3,}|version \d|v?\d+\.\d|unreleased|released)`)
	upkeep    = regexp.MustCompile(`(?i)^(chore|style|refactor|tests?|build|ci|docs|revert|lint|clean ?up|wip$|.*\bflaky\b)`)
	kindOfFix = regexp.MustCompile(`^\w+(\(.*\))?!?: `)
)

func tidyMessage(message string) string {
	message = reference.ReplaceAllString(trailer.ReplaceAllString(tidyLines.Replace(message), ""), "")
	return strings.TrimSpace(emptyLines.ReplaceAllString(message, "\n\n"))
}

const maxMergedMessages = 3

// fullMessage adds the messages of a short merged branch, since a merge's own is often just a title.
func (c *Commit) fullMessage(ctx context.Context) (string, error) {
	message := tidyMessage(c.message)
	if !c.merge {
		return message, nil
	}
	out, err := c.git(ctx, "rev-list", "--no-merges", "--reverse", "--no-commit-header", "--encoding=UTF-8", "--format=%B%x00", c.parent+".."+c.hash, "--")
	if merged := strings.Split(out, "\x00"); len(merged) <= maxMergedMessages+1 {
		for _, own := range merged {
			for paragraph := range strings.SplitSeq(tidyMessage(own), "\n\n") {
				if !strings.Contains(strings.ToLower(message), strings.ToLower(paragraph)) {
					message += "\n\n" + paragraph
				}
			}
		}
	}
	return strings.TrimSpace(message), err
}

const maxEntryLines = 30

// addedProse returns what the commit adds to some files, unless that is as long as a release's notes or a page.
func (c *Commit) addedProse(ctx context.Context, wanted func(file string) bool) (string, error) {
	files, err := c.files(ctx, lists.Filter(c.rest, func(changed change) bool { return wanted(changed.path) }))
	var lines []string
	for _, file := range files {
		lines = append(lines, slices.DeleteFunc(fairness.AddedLines(file), heading.MatchString)...)
	}
	if len(lines) > maxEntryLines {
		return "", err
	}
	return tidyMessage(strings.Join(lines, "\n")), err
}

// Rewrite replaces the text with another, unless nothing of that is left once it has met the same tests as the authors' own.
func (d *Description) Rewrite(text string) bool {
	if text = d.Change.WithoutFix(tidyMessage(text)); text != "" {
		d.Text, d.upkeep = text, false
	}
	return text != ""
}

// PrivateNames lists the private names of the solution that the tests mention.
func (d Description) PrivateNames() []fairness.Need {
	return lists.Filter(d.needs, func(need fairness.Need) bool { return need.Private })
}

const (
	minWords    = 3
	enoughWords = 25 // a shorter text gets the commit's documentation
)

// Words counts the words that say what is wanted.
func (d Description) Words() int {
	words := len(strings.Fields(kindOfFix.ReplaceAllString(d.Text, "")))
	for _, declared := range d.declarations {
		words += len(strings.Fields(strings.Join(declared.Doc, " ")))
	}
	return words
}

// WhyThin says why nobody could act on the ticket, or is empty.
func (d Description) WhyThin() string {
	switch {
	case d.Text == "":
		return "its message only says how the fix was made"
	case d.Words() < minWords:
		return "its message says too little"
	case d.upkeep:
		return "its message does not say what changes for users"
	}
	return ""
}

// Ticket is the text, followed by all else that the hidden tests rely on.
func (d Description) Ticket() string {
	ticket := d.Text
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			ticket += "\n\n" + title + "\n" + strings.Join(slices.Compact(lines), "\n")
		}
	}
	for _, group := range d.declarationsByPlace() {
		section(group.title, group.lines)
	}
	for _, kind := range []struct {
		fairness.Kind
		title string
	}{{fairness.Name, "Use these names:"}, {fairness.ErrorType, "Use these error types:"}, {fairness.Text, "Use this text exactly:"}} {
		var lines []string
		for _, need := range d.needs {
			if need.Kind == kind.Kind && !need.Private && !need.ToldIn(ticket+strings.Join(lines, "\n")) {
				lines = append(lines, "    "+shown(need))
			}
		}
		section(kind.title, lines)
	}
	section("For example, these cases fail today:", d.examples())
	section("These cases will be tested too:", d.titlesBeyond(ticket))
	return strings.TrimSpace(tidyLines.Replace(ticket))
}

const (
	maxExamples = 6
	maxTitles   = 20
)

// titlesBeyond lists the new cases that a ticket does not show, since a message often leaves out a case that the tests check.
func (d Description) titlesBeyond(ticket string) (lines []string) {
	for _, title := range d.Change.Titles() {
		if len(lines) < maxTitles && !strings.Contains(ticket, title) && d.Change.WithoutFix(title) == title && !d.skips(title) {
			lines = append(lines, "- "+title)
		}
	}
	return lines
}

// skips allows for how runners report a title: after those of its groups, with underscores for spaces, or before its parameters.
func (d Description) skips(title string) bool {
	return slices.ContainsFunc(d.Skipped, func(skipped string) bool {
		function, _, _ := strings.Cut(skipped, "[")
		return function == title || strings.HasSuffix(skipped, title) || strings.HasSuffix(skipped, strings.ReplaceAll(title, " ", "_"))
	})
}

// examples describes a few failures as a bug report would. They come from all over the list, since
// neighbours are often alike. Of several, one stays hidden.
func (d Description) examples() (chosen []string) {
	var all []string
	shown := map[string]bool{"": true}
	for _, failure := range d.Failures {
		detail := failure.Message
		if detail == "" {
			detail = d.Change.Case(failure.Title)
		}
		if !shown[detail] && len(d.Change.HeldBy(detail)) == 0 {
			shown[detail], all = true, append(all, "- "+strings.ReplaceAll(failure.Title+"\n"+detail, "\n", "\n    "))
		}
	}
	count := min(len(all), max(1, len(d.Failures)-1), maxExamples)
	for n := range count {
		chosen = append(chosen, all[n*len(all)/count])
	}
	return chosen
}

const maxShownText = 200

// shown is the solution's whole string, since its placeholders tell more than the part that a test looks for.
func shown(need fairness.Need) string {
	if need.Whole != "" && len(need.Whole) <= maxShownText && need.ToldIn(need.Whole) {
		return need.Whole
	}
	return need.Text
}

type declarationGroup struct {
	title string
	lines []string
}

func (d Description) declarationsByPlace() (groups []declarationGroup) {
	for _, declared := range d.declarations {
		title := fmt.Sprintf("In %s, provide:", declared.Path)
		if declared.Within != "" {
			title = fmt.Sprintf("In %s, within `%s`, provide:", declared.Path, declared.Within)
		}
		if len(groups) == 0 || groups[len(groups)-1].title != title {
			groups = append(groups, declarationGroup{title: title})
		}
		group := &groups[len(groups)-1]
		group.lines = append(group.lines, "    "+declared.Signature)
		for _, line := range declared.Doc {
			group.lines = append(group.lines, "        "+line)
		}
	}
	return groups
}
