package testreport

import "github.com/tidwall/gjson"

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
