package testreport

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// parseJSON tells the formats apart by the list that holds their tests.
func (c *collection) parseJSON(text []byte) error {
	if !json.Valid(text) { // which also limits nesting
		return errors.New("it is not valid JSON")
	}
	switch report := gjson.ParseBytes(text); {
	case report.Get("results.tests").IsArray(): // older CTRF reports lack reportFormat
		return c.parseCTRF(report)
	case report.Get("testResults").IsArray():
		return c.parseJest(report)
	case report.Get("examples").IsArray():
		return c.parseRSpec(report)
	default:
		return errors.New("it is not CTRF, Jest or RSpec JSON: it has no list results.tests, testResults or examples")
	}
}

// each goes entry by entry, so that limits hold before memory is spent.
func each(list gjson.Result, take func(entry gjson.Result) error) (err error) {
	list.ForEach(func(_, entry gjson.Result) bool {
		err = take(entry)
		return err == nil
	})
	return err
}

// texts reads a list of strings, or a single string, up to as many as a name could hold.
func texts(list gjson.Result) (all []string) {
	list.ForEach(func(_, entry gjson.Result) bool {
		all = append(all, entry.Str)
		return len(all) < maxName
	})
	return all
}

func (c *collection) parseCTRF(report gjson.Result) error {
	return each(report.Get("results.tests"), func(entry gjson.Result) error {
		test := Test{Status: Failed, Seconds: entry.Get("duration").Float() / 1000, Message: entry.Get("message").Str + "\n" + entry.Get("trace").Str}
		switch entry.Get("status").Str {
		case "passed":
			test.Status, test.Message = Passed, ""
		case "skipped", "pending":
			test.Status = Skipped
		}
		suites := texts(entry.Get("suite")) // older reports have one string
		return c.add(test, append(suites, entry.Get("name").Str)...)
	})
}

// parseJest reads what `jest --json` writes. Names hold only the last part of a
// file's path, since the whole path depends on where the workspace lies.
func (c *collection) parseJest(report gjson.Result) error {
	return each(report.Get("testResults"), func(file gjson.Result) error {
		fileName := path.Base(file.Get("name").Str)
		return each(file.Get("assertionResults"), func(entry gjson.Result) error {
			test := Test{Status: Failed, Seconds: entry.Get("duration").Float() / 1000, Message: strings.Join(texts(entry.Get("failureMessages")), "\n")}
			switch entry.Get("status").Str {
			case "passed":
				test.Status, test.Message = Passed, ""
			case "skipped", "pending", "todo", "disabled":
				test.Status = Skipped
			}
			names := append([]string{fileName}, texts(entry.Get("ancestorTitles"))...)
			return c.add(test, append(names, entry.Get("title").Str)...)
		})
	})
}

// parseRSpec reads what `rspec --format json` writes. An example is named by its id, such as
// spec/cart_spec.rb[1:2], since RSpec makes up a missing description from the values compared.
func (c *collection) parseRSpec(report gjson.Result) error {
	return each(report.Get("examples"), func(entry gjson.Result) error {
		why := cmp.Or(entry.Get("exception.message").Str, entry.Get("pending_message").Str)
		test := Test{Status: Failed, Seconds: entry.Get("run_time").Float(), Message: entry.Get("full_description").Str + "\n" + why}
		switch entry.Get("status").Str {
		case "passed":
			test.Status, test.Message = Passed, ""
		case "pending":
			test.Status = Skipped
		}
		return c.add(test, strings.TrimPrefix(entry.Get("id").Str, "./"))
	})
}
