package testreport

import (
	"iter"
	"maps"
	"regexp"
	"strings"
)

var (
	cargoStart = regexp.MustCompile(`(?m)^running (\d+) tests?\r?$`)
	cargoTest  = regexp.MustCompile(`(?m)^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. ?`)
	// On one thread, what a test's child process prints comes between its name and its ending.
	cargoEnding = regexp.MustCompile(`(?m)^(?:(ok|FAILED)|ignored(?:, (.*?))?)$`)
	cargoOutput = regexp.MustCompile(`(?m)^---- (.+) stdout ----$`)
	// A doc test's name has its line number, which any edit above it would change.
	cargoLine = regexp.MustCompile(` (- )?\(line \d+\)$`)
)

// parseCargo reads what `cargo test` prints, since stable Rust writes no report.
func (c *collection) parseCargo(text string) error {
	for _, binary := range sections(cargoStart, text) {
		progress, failures, _ := strings.Cut(strings.ReplaceAll(binary, "\r\n", "\n"), "\nfailures:\n")
		failures, _, _ = strings.Cut(failures, "\nfailures:\n") // the second heading only lists names
		outputs := maps.Collect(sections(cargoOutput, failures))
		for name, rest := range sections(cargoTest, progress) {
			var test Test
			switch ending := cargoEnding.FindStringSubmatch(rest); {
			case ending == nil:
				test = Test{Status: Failed, Message: didNotEnd}
			case ending[1] == "ok":
				test = Test{Status: Passed}
			case ending[1] == "FAILED":
				test = Test{Status: Failed, Message: outputs[name]}
			default:
				test = Test{Status: Skipped, Message: ending[2]}
			}
			if err := c.add(test, cargoLine.ReplaceAllString(name, "")); err != nil {
				return err
			}
		}
	}
	return nil
}

// sections yields the first group of each heading, and the text up to the next heading.
func sections(heading *regexp.Regexp, text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		found := heading.FindAllStringSubmatchIndex(text, MaxTests+1)
		for i, at := range found {
			end := len(text)
			if i+1 < len(found) {
				end = found[i+1][0]
			}
			if !yield(text[at[2]:at[3]], text[at[1]:end]) {
				return
			}
		}
	}
}
