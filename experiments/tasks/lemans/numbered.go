package lemans

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Each of these captures the number of the ticket that a file belongs to.
var (
	gateFile     = regexp.MustCompile(`^(?:verification_test\.(\d+)\.rb|verify\.(\d+))$`)
	gateFolder   = regexp.MustCompile(`^tests\.(\d+)$`)
	solutionPart = regexp.MustCompile(`^(?:solution\.(\d+)|solution(?:[.+]` + variantName + `)?\.(\d+)\.patch|solve\.(\d+)(?:\.sh)?)$`)
)

// checkNumbers refuses numbered files that no ticket would use.
func (t *taskReader) checkNumbers(tickets int) {
	for _, kind := range []struct {
		folder  string
		pattern *regexp.Regexp
		last    int
	}{{".", gateFile, tickets - 1}, {"tests", gateFile, tickets - 1}, {".", gateFolder, tickets - 1}, {".", solutionPart, tickets}} {
		for _, name := range t.names(kind.folder) {
			if parts := kind.pattern.FindStringSubmatch(name); parts != nil {
				t.keep(checkNumber(t.in(kind.folder, name), strings.Join(parts[1:], ""), kind.last, tickets))
			}
		}
	}
}

func checkNumber(file, written string, last, tickets int) error {
	number, err := strconv.Atoi(written)
	switch {
	case tickets == 1:
		return fileErrorf(file, 0, `only a multi-step task has numbered files; drop the number, or write "multistep: true" in %s`, instructionFile)
	case err != nil || number < 1 || number > tickets || strconv.Itoa(number) != written:
		return fileErrorf(file, 0, "the task has no ticket %s; use a number from 1 to %d", written, last)
	case number > last:
		return fileErrorf(file, 0, "the last ticket's tests have no number; rename this to %s", strings.Replace(filepath.Base(file), "."+written, "", 1))
	}
	return nil
}

func suffix(ticket int) string { return "." + strconv.Itoa(ticket) }
