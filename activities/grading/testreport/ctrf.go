package testreport

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// parseCTRF asks only for results.tests, since older reports lack reportFormat.
func (c *collection) parseCTRF(text []byte) (err error) {
	if !json.Valid(text) { // which also limits nesting
		return errors.New("it is not valid JSON")
	}
	tests := gjson.GetBytes(text, "results.tests")
	if !tests.IsArray() {
		return errors.New("it is not CTRF: it has no list results.tests")
	}
	tests.ForEach(func(_, entry gjson.Result) bool {
		test := Test{Status: Failed, Seconds: entry.Get("duration").Float() / 1000, Message: entry.Get("message").Str + "\n" + entry.Get("trace").Str}
		switch entry.Get("status").Str {
		case "passed":
			test.Status, test.Message = Passed, ""
		case "skipped", "pending":
			test.Status = Skipped
		}
		var names []string
		entry.Get("suite").ForEach(func(_, suite gjson.Result) bool { // older reports have one string
			names = append(names, suite.Str)
			return len(names) < maxName
		})
		err = c.add(test, append(names, entry.Get("name").Str)...)
		return err == nil
	})
	return err
}
