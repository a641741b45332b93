package lemans

import (
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

const instructionFile = "instruction.md"

// divider ignores Markdown syntax, so it also splits inside a code fence.
var divider = regexp.MustCompile(`(?m)^---[ \t]*(?:\n|\z)`)

// instruction is a task's front matter and the text after it.
type instruction struct {
	front    value
	body     string
	bodyLine int
}

func readInstruction(file string) (instruction, error) {
	text, err := configfile.ReadText(file)
	if err != nil {
		return instruction{}, err
	}
	// Blank lines above the front matter must not turn it into the prompt.
	start := len(text) - len(strings.TrimLeft(text, " \t\n"))
	if !strings.HasPrefix(text[start:], "---") {
		return instruction{front: configfile.Empty(file), body: text, bodyLine: 1}, nil
	}
	fences := divider.FindAllStringIndex(text, 2)
	if len(fences) < 2 || fences[0][0] != start {
		return instruction{}, configfile.Errorf(file, lineOf(text, start), `the front matter must stand between two lines of just "---"; add the missing one`)
	}
	front, err := parse(file, text[:fences[1][0]])
	return instruction{front: front, body: text[fences[1][1]:], bodyLine: lineOf(text, fences[1][1])}, err
}

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// prompts gives each ticket's prompt. A variant's addition follows the prompt,
// or the preamble of a multi-step task.
func (in instruction) prompts(multistep bool, addition string) ([]string, error) {
	file := in.front.File()
	if !multistep {
		if strings.TrimSpace(in.body) == "" {
			return nil, configfile.Errorf(file, in.bodyLine, "the prompt is empty; write it below the front matter")
		}
		if addition == "" {
			return []string{in.body}, nil
		}
		return []string{paragraphs(in.body, addition)}, nil
	}
	pieces := divider.Split(in.body, -1)
	for len(pieces) > 0 && strings.TrimSpace(pieces[len(pieces)-1]) == "" {
		pieces = pieces[:len(pieces)-1]
	}
	if len(pieces) < 3 {
		return nil, in.front.Get("multistep").Errorf(`a multi-step task needs two tickets or more; start each with a line of just "---"`)
	}
	var prompts []string
	line := in.bodyLine + strings.Count(pieces[0], "\n")
	for _, ticket := range pieces[1:] {
		if strings.TrimSpace(ticket) == "" {
			return nil, configfile.Errorf(file, line, `ticket %d is empty; write it, or remove this "---"`, len(prompts)+1)
		}
		prompts = append(prompts, paragraphs(pieces[0], addition, ticket))
		line += 1 + strings.Count(ticket, "\n")
	}
	return prompts, nil
}

func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n") + "\n"
}
