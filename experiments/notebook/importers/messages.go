package importers

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
)

// messageText reads content that is a string or a list of parts. Media is named, and reasoning is left out.
func messageText(content gjson.Result) string {
	var texts []string
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; {
		case !part.IsObject():
			texts = append(texts, part.String())
		case part.Get("text").Exists():
			texts = append(texts, part.Get("text").Str)
		case kind != "reasoning" && kind != "thinking":
			texts = append(texts, "["+kind+"]")
		}
	}
	return strings.Join(texts, "\n")
}

// usageFrom is nil unless both the input and the output were counted.
func usageFrom(input, output, cacheRead, cacheWrite gjson.Result) *transcript.Usage {
	in, out := loosejson.Count(input), loosejson.Count(output)
	if in == nil || out == nil {
		return nil
	}
	return &transcript.Usage{Input: *in, Output: *out, CacheRead: loosejson.CountOrZero(cacheRead), CacheWrite: loosejson.CountOrZero(cacheWrite)}
}

// agentTime keeps a wild figure from overflowing.
func agentTime(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(seconds, 0), century) * float64(time.Second))
}
