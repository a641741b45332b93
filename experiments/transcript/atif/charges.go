package atif

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
)

func chargeOf(m gjson.Result) transcript.Charge {
	charge := transcript.Charge{Cost: loosejson.Amount(m.Get("cost_usd"))}
	input, output := loosejson.Count(m.Get("prompt_tokens")), loosejson.Count(m.Get("completion_tokens"))
	if input != nil && output != nil {
		charge.Usage = &transcript.Usage{
			Input: *input, Output: *output,
			CacheRead:  loosejson.CountOrZero(m.Get("cached_tokens")),
			CacheWrite: loosejson.CountOrZero(m.Get("extra.cache_creation_input_tokens")),
		}
	}
	return charge
}

// mendCharges deals with producers that leave cached tokens out of the
// prompt's, and with those that write a cost of 0 at each step for want of a price.
func (c *conversation) mendCharges() {
	uncached := slices.ContainsFunc(c.turns, func(t transcript.Turn) bool { return t.Usage != nil && t.Usage.CacheRead > t.Usage.Input })
	priced := loosejson.Amount(c.final.Get("total_cost_usd")) != nil ||
		slices.ContainsFunc(c.turns, func(t transcript.Turn) bool { return t.Cost != nil && *t.Cost > 0 })
	for i := range c.turns {
		turn := &c.turns[i]
		if uncached && turn.Usage != nil {
			turn.Usage.Input += turn.Usage.CacheRead
		}
		if !priced {
			turn.Cost = nil
		}
	}
}

// totals gives the last file's, which may cover the earlier files and the sub-agents, unless the steps come to more.
func (c *conversation) totals(steps transcript.Measures) transcript.Measures {
	stated := transcript.Measures{
		InputTokens:     loosejson.Count(c.final.Get("total_prompt_tokens")),
		OutputTokens:    loosejson.Count(c.final.Get("total_completion_tokens")),
		CacheReadTokens: loosejson.CountOrZero(c.final.Get("total_cached_tokens")),
	}.WithCachedInput()
	return transcript.Measures{
		InputTokens:     larger(stated.InputTokens, steps.InputTokens),
		OutputTokens:    larger(stated.OutputTokens, steps.OutputTokens),
		CacheReadTokens: max(stated.CacheReadTokens, steps.CacheReadTokens),
		Cost:            larger(loosejson.Amount(c.final.Get("total_cost_usd")), steps.Cost),
	}
}

func larger[N int | float64](a, b *N) *N {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
