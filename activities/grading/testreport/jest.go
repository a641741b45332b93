package testreport

import (
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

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
