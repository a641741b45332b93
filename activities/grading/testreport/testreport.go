// Package testreport reads what test runners write: JUnit XML, CTRF, the JSON of
// go test, Jest and RSpec, and the output of cargo test.
package testreport

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one check's reports, taken together.
const (
	MaxBytes = 16 << 20
	MaxTests = 50_000
)

const (
	maxName    = 4 << 10
	maxMessage = 2 << 10
)

const didNotEnd = "the test started and did not end"

// Status is how a test ended. A larger one is worse.
type Status int

// The statuses.
const (
	Passed Status = iota
	Skipped
	Failed
)

// Test is one entry of a report.
type Test struct {
	Name    string // its class or suites, then its own name, joined by "::"
	Suites  string // the JUnit suites around it, which tell tests of one name apart
	Status  Status
	Seconds float64
	Message string // why it did not pass
}

// Parse reads a check's report files, telling each one's format from its content.
func Parse(files ...[]byte) ([]Test, error) {
	var all collection
	size := 0
	for _, file := range files {
		if size += len(file); size > MaxBytes {
			return nil, ErrTooLarge
		}
		if err := all.parse(file); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// ErrTooLarge says that reports hold more than MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)

type collection []Test

func (c *collection) parse(file []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	switch text = bytes.TrimSpace(text); {
	case err != nil || len(text) == 0:
		return err
	case text[0] == '<':
		return c.parseJUnit(text)
	case text[0] == '{' && gjson.GetBytes(text, "Action").Exists():
		return c.parseGoTest(text)
	case text[0] == '{':
		return c.parseJSON(text)
	case cargoStart.Match(text):
		return c.parseCargo(string(text))
	default:
		return errors.New("it is neither JUnit XML, JSON nor the output of cargo test")
	}
}

func (c *collection) add(test Test, names ...string) error {
	test.Name = strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), "::")
	switch {
	case len(*c) == MaxTests:
		return fmt.Errorf("it has more than %d tests", MaxTests)
	case test.Name == "" || len(test.Name)+len(test.Suites) > maxName:
		return fmt.Errorf("a test's name is empty or longer than %d bytes", maxName)
	}
	if !(test.Seconds > 0 && test.Seconds < 1e9) { // NaN too, which JSON cannot hold
		test.Seconds = 0
	}
	test.Name, test.Suites = strings.ToValidUTF8(test.Name, "\uFFFD"), strings.ToValidUTF8(test.Suites, "\uFFFD")
	test.Message = shorten(test.Message)
	*c = append(*c, test)
	return nil
}

func shorten(message string) string {
	return strings.TrimSpace(strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""))
}
