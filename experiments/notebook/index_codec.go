package notebook

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// bulk holds the JSON options for the index and imported batches, where thousands
// of trials are read at once. It omits unknown fields, and decodes faster than encoding/json.
var bulk = json.JoinOptions(
	json.OmitZeroStructFields(true),
	json.Deterministic(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), // an empty diff is not an unknown one
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true), // checking for duplicates is slow
)

// decoding gives the value to decode a trial's text into.
type decoding func(*Trial) any

func whole(trial *Trial) any { return trial }

// lean skips calls_per_tool, whose map takes a third of a trial's memory.
func lean(trial *Trial) any {
	return &struct {
		*Trial
		CallsPerTool skipped `json:"calls_per_tool"`
	}{Trial: trial}
}

type skipped struct{}

func (*skipped) UnmarshalJSONFrom(decoder *jsontext.Decoder) error { return decoder.SkipValue() }
