package gateway

import (
	"cmp"
	"math"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// readCharge reads a usage object of any of the protocols.
func readCharge(usage gjson.Result) transcript.Charge {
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
		CacheRead:  count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cache_read_input_tokens"),
		CacheWrite: count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
	}
	// Messages alone leaves cached tokens out of its count of input.
	used.Input = cmp.Or(used.Input, count("input_tokens")+count("cache_read_input_tokens")+count("cache_creation_input_tokens"))
	charge := transcript.Charge{Cost: statedCost(usage)}
	if used.Input > 0 { // no real prompt has 0 tokens: that is a server's way of not counting
		charge.Usage = &used
	}
	return charge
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

// costOf prices a reply, or returns nil if that cannot be done. Only OpenRouter's own figure is known to be in dollars.
func costOf(model experiments.Model, charge transcript.Charge) *float64 {
	switch price := model.Price; {
	case model.Provider == experiments.OpenRouter && charge.Cost != nil:
		return charge.Cost
	case price == nil:
		return nil
	case *price == experiments.Price{}:
		return new(0.0)
	case charge.Usage == nil:
		return nil
	}
	return new(model.Price.Of(*charge.Usage))
}
