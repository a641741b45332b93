package tasks

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// TrimPrompt drops the blank lines around a prompt, so that the same words read
// the same from a file, a YAML block or a single line.
func TrimPrompt(text string) string {
	return strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n")
}

func (f *File) readTickets(spec taskSpec) error {
	if len(spec.Tickets) == 0 {
		return f.Doc.Errorf(configfile.At("tickets"), `the task has no tickets; add "tickets:" with a prompt and checks for each`)
	}
	checkLines := map[string]int{}
	for i, written := range spec.Tickets {
		at := configfile.At("tickets").Index(i)
		ticket, err := f.readTicket(written, at)
		if err != nil {
			return err
		}
		for j, check := range written.Checks {
			at := at.Key("checks").Index(j)
			if line, taken := checkLines[check.Name]; taken {
				return f.Doc.Errorf(at.Key("name"), "a check named %q is already on line %d, and runs again by itself; rename or remove this one", check.Name, line)
			}
			checkLines[check.Name] = f.Doc.Position(at.Key("name")).Line
			if err := f.validateCheck(check, at, i+1, len(spec.Tickets)); err != nil {
				return err
			}
			read := Check{
				Name: check.Name, Run: check.Run, Weight: check.Weight, Until: check.Until,
				Timeout: cmp.Or(check.Timeout, DefaultCheckTimeout), Exclusive: check.Exclusive,
			}
			if err := f.readReport(check, at, f.Task.Solved() == i && ticket.HasSolution(), &read); err != nil {
				return err
			}
			ticket.Checks = append(ticket.Checks, read)
		}
		f.Task.Tickets = append(f.Task.Tickets, ticket)
	}
	return nil
}

func (f *File) readTicket(spec ticketSpec, at configfile.Path) (Ticket, error) {
	prompt := spec.Prompt
	if spec.File != "" {
		if prompt != "" {
			return Ticket{}, f.Doc.Errorf(at.Key("file"), `the ticket has both "prompt" and "file"; keep one`)
		}
		var err error
		if prompt, err = configfile.ReadText(f.recordPrivate(spec.File)); err != nil {
			return Ticket{}, f.Doc.Errorf(at.Key("file"), "%w", err)
		}
	}
	ticket := Ticket{Prompt: TrimPrompt(prompt)}
	if ticket.Prompt == "" {
		return Ticket{}, f.Doc.Errorf(at.Key("file"), `the ticket's prompt is empty; give it "prompt: TEXT", or "file: PATH" of a file with text`)
	}
	if spec.Solution != "" {
		patch, err := configfile.ReadBytes(f.recordPrivate(spec.Solution), MaxSolutionBytes)
		if err != nil {
			return Ticket{}, f.Doc.Errorf(at.Key("solution"), "%w", err)
		}
		ticket.Solution = string(patch)
	}
	return ticket, nil
}

// recordPrivate records a file that the task names as private, and returns the path to open.
func (f *File) recordPrivate(written string) string {
	f.named = append(f.named, f.Doc.Absolute(written))
	return f.Doc.Resolve(written)
}

func (f *File) validateCheck(check checkSpec, at configfile.Path, ticket, tickets int) error {
	switch {
	case strings.TrimSpace(check.Name) == "":
		return f.Doc.Errorf(at.Key("name"), "the check's name is empty; give it one")
	case strings.TrimSpace(check.Run) == "":
		return f.Doc.Errorf(at.Key("run"), "the check's command is empty, so it always passes; write one that exits 0 only on success")
	case check.Until == 0:
		return nil
	case check.Weight > 0:
		return f.Doc.Errorf(at.Key("until"), `a check with a weight is scored after the last ticket; remove "until" or "weight"`)
	case check.Until < ticket || check.Until > tickets:
		return f.Doc.Errorf(at.Key("until"), "until is %d, but this check starts at ticket %d of %d; use a number from %[2]d to %[3]d", check.Until, ticket, tickets)
	}
	return nil
}

// readScoring sets the base score, and refuses a task in which doing nothing would score.
func (f *File) readScoring(spec taskSpec) error {
	var checks []Check
	for _, ticket := range f.Task.Tickets {
		checks = append(checks, ticket.Checks...)
	}
	last := len(f.Task.Tickets)
	required := slices.ContainsFunc(checks, Check.Required)
	optional := slices.ContainsFunc(checks, Check.hasWeight)
	lastIsGraded := slices.ContainsFunc(checks, func(c Check) bool { return c.Until == 0 || c.Until == last })

	f.Task.Base = 1
	if spec.Base != nil {
		f.Task.Base = *spec.Base
	} else if optional {
		f.Task.Base = defaultBase
	}
	lastTicket := configfile.At("tickets").Index(last - 1)
	switch {
	case len(checks) == 0:
		return f.Doc.Errorf(lastTicket, `the task has no checks, so doing nothing would pass; add "checks:" with a name and a run command`)
	case !lastIsGraded:
		return f.Doc.Errorf(lastTicket, "every check ends before the last ticket, so its work is never graded; give it a check")
	case !optional && f.Task.Base < 1:
		return f.Doc.Errorf(configfile.At("base"), "base is below 1 with no optional checks, so nothing can score 1; remove it, or give a check a weight")
	case !required && f.Task.Base > 0:
		return f.Doc.Errorf(configfile.At("base"), `every check has a weight, so doing nothing would score %v; add a check with no weight, or write "base: 0"`, f.Task.Base)
	}
	return nil
}

// readReport fills in a check's report and tests. solved says whether its ticket
// and all before it have solutions.
func (f *File) readReport(spec checkSpec, at configfile.Path, solved bool, check *Check) error {
	if !f.Doc.Has(at.Key("report")) && len(spec.Tests)+len(spec.Skip) == 0 {
		return nil
	}
	switch check.Report = path.Clean(spec.Report); {
	case !filepath.IsLocal(check.Report) || check.Report == "." || strings.Contains(check.Report, "$"):
		return f.Doc.Errorf(at.Key("report"), `write "report:" with the file that the command writes, relative to the workspace, such as tmp/junit.xml`)
	case !solved && len(spec.Tests) == 0:
		return f.Doc.Errorf(at.Key("report"),
			`nothing says which tests the report must hold, so deleting one could raise the score; give this ticket and those before it a solution, or list the tests in "tests:"`)
	}
	named := map[string]bool{}
	for i, written := range spec.Tests {
		at, test := at.Key("tests").Index(i), Test{Name: cmp.Or(written.Plain, written.Name), Weight: written.Weight, Required: written.Required}
		switch {
		case test.Name == "" || named[test.Name]:
			return f.Doc.Errorf(at, "the test's name is empty or already listed; name each test once")
		case test.Weight > 0 && test.Required:
			return f.Doc.Errorf(at, `a test with a weight is optional; remove "required" or "weight"`)
		case test.Weight > 0 && check.Until > 0:
			return f.Doc.Errorf(at, `a test with a weight is scored after the last ticket; remove the check's "until", or this "weight"`)
		}
		named[test.Name], check.Tests = true, append(check.Tests, test)
	}
	if i := slices.IndexFunc(spec.Skip, func(name string) bool { return named[name] }); i >= 0 {
		return f.Doc.Errorf(at.Key("skip").Index(i), "%q is in both tests and skip; remove it from one", spec.Skip[i])
	}
	check.Skip = slices.Compact(slices.Sorted(slices.Values(spec.Skip)))
	slices.SortFunc(check.Tests, func(a, b Test) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// readRelevant gives each ticket its own references, or else the task's.
func (f *File) readRelevant(spec taskSpec) error {
	for i, ticket := range spec.Tickets {
		written, at := ticket.Relevant, configfile.At("tickets").Index(i).Key("relevant")
		if written == nil {
			written, at = spec.Relevant, configfile.At("relevant")
		}
		for j, reference := range written {
			if reference = strings.TrimSpace(reference); reference == "" {
				return f.Doc.Errorf(at.Index(j), "this reference is empty; write a file of the docs, or FILE#HEADING")
			}
			f.Task.Tickets[i].Relevant = append(f.Task.Tickets[i].Relevant, reference)
		}
		f.Task.Tickets[i].Relevant = slices.Compact(slices.Sorted(slices.Values(f.Task.Tickets[i].Relevant)))
	}
	return nil
}
