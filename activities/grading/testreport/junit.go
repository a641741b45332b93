package testreport

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const maxDepth = 100

// controls are illegal in XML, but runners copy them from coloured output.
var controls = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(27|x1[bB]);`)

// parseJUnit goes token by token, so that its limits hold before memory is spent.
func (c *collection) parseJUnit(text []byte) error {
	text = controls.ReplaceAll(text, nil)
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if utf8.Valid(text) { // a byte order mark has been followed already
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	walk := junit{tests: c}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = walk.take(token)
		}
		if err != nil {
			return err
		}
	}
}

// junit is the state of a walk through a report.
type junit struct {
	tests   *collection
	open    []xml.StartElement
	test    Test
	message []byte
}

var statuses = map[string]Status{
	"failure": Failed, "error": Failed, "skipped": Skipped, // elements
	"failed": Failed, "fail": Failed, "notrun": Skipped, "disabled": Skipped, // values of the status attribute
}

func (j *junit) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.Directive:
		return errors.New("it has a DOCTYPE, which is refused")
	case xml.StartElement:
		return j.enter(token)
	case xml.CharData:
		if j.inVerdict() {
			j.message = append(j.message, token...)
		}
	case xml.EndElement:
		ended := j.open[len(j.open)-1]
		j.open = j.open[:len(j.open)-1]
		if ended.Name.Local == "testcase" {
			j.test.Message, j.test.Suites = string(j.message), j.suites()
			class := cmp.Or(attribute(ended, "classname"), attribute(j.open[len(j.open)-1], "name"))
			return j.tests.add(j.test, class, attribute(ended, "name"))
		}
	}
	return nil
}

func (j *junit) enter(element xml.StartElement) error {
	name := element.Name.Local
	switch {
	case len(j.open) == 0 && name != "testsuites" && name != "testsuite":
		return fmt.Errorf("it is not JUnit XML: it starts with <%.40s>", name)
	case len(j.open) == maxDepth:
		return fmt.Errorf("its elements nest more than %d deep", maxDepth)
	case name == "testcase" && slices.ContainsFunc(j.open, isTestCase):
		return errors.New("it has a testcase inside another")
	}
	j.open = append(j.open, element)
	if name == "testcase" {
		seconds, _ := strconv.ParseFloat(attribute(element, "time"), 64) // the time is optional
		j.test, j.message = Test{Status: statuses[attribute(element, "status")], Seconds: seconds}, nil
	} else if j.inVerdict() {
		j.test.Status = max(j.test.Status, statuses[name])
		j.message = append(j.message, attribute(element, "message")+"\n"...)
	}
	return nil
}

func (j *junit) suites() string {
	var names []string
	for _, element := range j.open {
		if name := attribute(element, "name"); element.Name.Local == "testsuite" && name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, "::")
}

// inVerdict reports whether the open element says that a test did not pass.
func (j *junit) inVerdict() bool {
	n := len(j.open)
	return n > 1 && isTestCase(j.open[n-2]) && statuses[j.open[n-1].Name.Local] != Passed
}

func isTestCase(element xml.StartElement) bool { return element.Name.Local == "testcase" }

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
