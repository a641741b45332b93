package testreport

import (
	"encoding/json"
	"errors"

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
