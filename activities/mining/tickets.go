package mining

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const modelWrittenTag = "model-written"

// writeTicket sets a ticket's prompt.
func (p *proof) writeTicket(ctx context.Context, index int, proved draft.Description, wanted bool) error {
	// It is described again, since it need not repeat what the tickets before it now say.
	description, err := p.draft.Describe(ctx, index, p.Lab.Files, p.task.Workspace)
	if err != nil {
		return err
	}
	description.Failures, description.Skipped = proved.Failures, proved.Skipped
	ticket := p.draft.Tickets[index]
	if p.Writer != nil && wanted {
		text, err := p.Writer.write(ctx, p.Lab, ticket)
		if err != nil {
			return err
		}
		if description.Rewrite(text) {
			ticket.Note, p.draft.Tags = "Model-written, by "+p.Writer.name()+".", []string{modelWrittenTag}
		} else {
			p.notes = append(p.notes, "the writer gave no usable ticket, so this one is from the message")
		}
	}
	ticket.Prompt = description.Ticket()
	if why := description.WhyThin(); why != "" && (wanted || p.Writer == nil) {
		p.whyThin, ticket.Note = why, "Say here what is wanted, and move this task to "+TasksFolder+"/: "+why+"."
	}
	return nil
}

var (
	// These messages only say that something is not written yet, or have lost their values.
	tellsNothing = regexp.MustCompile(`…|^(assert|expected) (?i:(not )?(true|false|none))\b|DID NOT (RAISE|WARN)|is not a (function|constructor)|has no attribute|cannot import|No module named|undefined method|NameError|ReferenceError|unexpected keyword`)
	// These parts of a message tell nothing, or differ between runs.
	noise = regexp.MustCompile(`^[\w./-]+:\d+: *|^thread '.*' .*panicked at .*| at 0x[0-9a-f]+|:0x[0-9a-f]+| // Object.is equality`)
	// A traceback, a listing of the test, or a runner's summary follows the message.
	pastMessage = regexp.MustCompile(`^(at |\S+:\d+:in |❯|--- FAIL|goroutine |note: |def |@|[\w.]+ = |Use -v|Full diff|\+  *where )`)
)

const (
	maxExampleLines = 6
	maxLineRunes    = 160
)

// failures lists the tests that fail before the work. If the code did not even compile, they have no messages.
func failures(before testRun, toPass []string) []draft.Failure {
	messages := map[string]string{}
	for _, test := range before.Tests {
		messages[test.Name] += test.Message
	}
	return lists.Map(toPass, func(name string) draft.Failure {
		return draft.Failure{Title: shorten(safetext.Terminal(titleOf(name))), Message: expectation(messages[name])}
	})
}

// titleOf is a test's name without its file and class.
func titleOf(name string) string {
	parts := strings.Split(name, "::")
	return parts[len(parts)-1]
}

// expectation cuts a failure's message down to what was expected and what came, or to nothing if it does not tell.
func expectation(message string) string {
	var lines []string
	for line := range strings.Lines(safetext.Terminal(message)) {
		line = strings.TrimSpace(line)
		if pastMessage.MatchString(line) && len(lines) > 0 || len(lines) == maxExampleLines {
			break
		}
		line = shorten(noise.ReplaceAllString(line, ""))
		if line != "" && !pastMessage.MatchString(line) && (len(lines) == 0 || !strings.HasSuffix(line, lines[len(lines)-1])) {
			lines = append(lines, line)
		}
	}
	if text := strings.Join(lines, "\n"); !tellsNothing.MatchString(text) {
		return text
	}
	return ""
}

func shorten(line string) string {
	if runes := []rune(line); len(runes) > maxLineRunes {
		return string(runes[:maxLineRunes]) + "..."
	}
	return line
}

// tellsOfError matches lines that may say why a command failed, the most telling first.
var tellsOfError = []*regexp.Regexp{
	regexp.MustCompile(`\w(Error|Exception): `),
	regexp.MustCompile(`(?i)error|fail|cannot|could not|not found|undefined`),
}

// gist picks the line of a command's output that most likely says why it failed.
func gist(output string) string {
	lines := lists.Filter(lists.Map(strings.Split(output, "\n"), strings.TrimSpace), func(line string) bool { return line != "" })
	if len(lines) == 0 {
		return "it printed nothing"
	}
	for _, pattern := range tellsOfError {
		if at := slices.IndexFunc(lines, pattern.MatchString); at >= 0 {
			return shorten(lines[at])
		}
	}
	return shorten(lines[len(lines)-1])
}

func gistOfRun(ran testRun) string {
	if ran.TimedOut {
		return "they take longer than --test-time"
	}
	if at := slices.IndexFunc(ran.Tests, func(test testreport.Test) bool { return test.Status == testreport.Failed }); at >= 0 {
		return gist(ran.Tests[at].Message)
	}
	_, detail, _ := strings.Cut(ran.Broken, "\n")
	return gist(cmp.Or(detail, ran.Output, ran.Broken, "all are skipped"))
}
