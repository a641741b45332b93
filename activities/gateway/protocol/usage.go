package protocol

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// ReadCharge reads a usage object of any of the protocols.
func ReadCharge(usage gjson.Result) transcript.Charge {
	count := func(paths ...string) int {
		n := 0
		for _, path := range paths {
			n = cmp.Or(n, int(min(max(0, usage.Get(path).Int()), math.MaxInt32)))
		}
		return n
	}
	used := transcript.Usage{
		Input:      count("prompt_tokens"),
		Output:     count("completion_tokens", "output_tokens"),
		CacheRead:  count(providers.CacheReads...),
		CacheWrite: count(providers.CacheWrites...),

		CacheWriteHour: count(providers.HourCacheWrites...),
	}
	// Messages alone leaves cached tokens out of its count of input.
	used.Input = cmp.Or(used.Input, count("input_tokens")+count("cache_read_input_tokens")+count("cache_creation_input_tokens"))
	// Gemini and xAI leave reasoning out of their count of output, but not out of the total.
	used.Output = max(used.Output, count("total_tokens")-used.Input)
	charge := transcript.Charge{Cost: statedCost(usage)}
	if used.Input > 0 { // no real prompt has 0 tokens: that is a server's way of not counting
		charge.Usage = &used
	}
	return charge
}

// ReadServer reads who answered from the top of a reply of any of the protocols.
func ReadServer(reply gjson.Result) transcript.Server {
	name := func(field string) string { return fmt.Sprintf("%.200s", reply.Get(field).Str) }
	return transcript.Server{Model: name("model"), Provider: name("provider")}
}

// statedCost is OpenRouter's figure. With the user's own provider key it is only a fee, and the provider's bill is added.
func statedCost(usage gjson.Result) *float64 {
	figure := usage.Get("cost")
	dollars := figure.Num
	if usage.Get("is_byok").Bool() {
		dollars += usage.Get("cost_details.upstream_inference_cost").Num
	}
	if figure.Type != gjson.Number || dollars < 0 || math.IsInf(dollars, 0) || math.IsNaN(dollars) {
		return nil
	}
	return &dollars
}
