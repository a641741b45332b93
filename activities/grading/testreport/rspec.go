package testreport

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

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
