package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/prices"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func loadModel(t *testing.T, written string) Model {
	t.Helper()
	return mustLoad(t, someTasks+anArm+"model: "+written, nil).Arms[0].Model
}

func TestWhichPriceAModelGets(t *testing.T) {
	t.Setenv("AWS_REGION", "us-gov-west-1")
	const proxy = "url: http://127.0.0.1:1/v1"
	for written, want := range map[string]struct {
		row   string
		input float64
	}{
		"anthropic/claude-opus-5-5":                                                  {"anthropic/claude-opus-5-5", 4},
		"{name: anthropic/claude-opus-5-5, " + proxy + "}":                           {"anthropic/claude-opus-5-5", 4},
		"{url: https://api.x.ai/v1, id: grok-4.7}":                                   {"xai/grok-4.7", 2},
		"{url: https://eu.api.openai.com/v1, id: gpt-5.5}":                           {"openai/gpt-5.5 with region=eu", 5.5},
		"{name: azure/gpt-6-sol, url: https://a.openai.azure.com}":                   {"azure/gpt-6-sol", 2},
		"bedrock/anthropic.claude-opus-5-5":                                          {"bedrock/us-gov-west-1/anthropic.claude-opus-5-5", 4.8},
		"{name: openai/gpt-5.5, extra: {service_tier: auto}}":                        {"openai/gpt-5.5", 5},
		"{name: openai/gpt-5.5, extra: {service_tier: flex}}":                        {"openai/gpt-5.5 with service_tier=flex", 2.5},
		"{name: openai/gpt-6.2-sol, extra: {service_tier: fast}}":                    {"openai/gpt-6.2-sol with service_tier=priority", 4},
		"{name: anthropic/claude-opus-5-5, extra: {speed: fast, inference_geo: us}}": {"anthropic/claude-opus-5-5 with speed=fast and inference_geo=us", 8.8},
		"{name: anthropic/claude-opus-5-5, price: {input: 7, output: 1}}":            {"", 7},
	} {
		model := loadModel(t, written)
		require.Equal(t, want.row, model.PriceSource.Row, written)
		require.Equal(t, want.input, model.Price.Input, written)
	}
}

func TestABudgetWithoutAPriceSaysWhy(t *testing.T) {
	const budgeted = someTasks + anArm + "budget: {experiment: {cost: 5}}\nmodel: "
	require.Nil(t, mustLoad(t, budgeted+"openrouter/openai/gpt-6.2-sol", nil).Arms[0].Model.Price)
	table := "the price table of " + prices.TableSource().Date
	for written, want := range map[string]string{
		"openai/m": "openai/m is not in " + table,
		"{url: http://127.0.0.1:1/v1, id: gpt-5.5}":                           table + " covers only",
		"{url: https://api.openai.com.test/v1, id: gpt-5.5}":                  table + " covers only",
		"{name: openai/gpt-5.5, extra: {service_tier: scale}}":                table + " has no rate for openai/gpt-5.5 with service_tier=scale",
		"{name: openai/gpt-6-sol, extra: {prompt_cache_options: {ttl: 12h}}}": "with prompt_cache_options.ttl=12h",
	} {
		_, err := load(t, budgeted+written, nil)
		require.ErrorContains(t, err, "exp.yaml:3: a dollar budget needs a price", written)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "cache_read: N, cache_write: N")
	}
}

func TestTheUsersPriceWinsWhole(t *testing.T) {
	require.Equal(t, &Price{Input: 1, Output: 2}, loadModel(t, "{name: anthropic/claude-haiku-5-5, price: {input: 1, output: 2}}").Price)

	model := loadModel(t, `{name: openai/m, price: {input: 1, output: 2, tiers: [
  {above: 1000, input: 3, output: 4, cache_write_1h: 5}, {above: 2000, input: 6, output: 7}]}}`)
	require.InDelta(t, 0.003+0.0004+0.005, *model.Price.Of(transcript.Usage{Input: 2000, Output: 100, CacheWrite: 1000, CacheWriteHour: 1000}), 1e-12)
	require.Equal(t, "$1 in and $2 out per million tokens, $3 and $4 for a prompt above 1000, $6 and $7 for a prompt above 2000, from the experiment file", model.DescribePrice())
}

func TestANewTableChangesNoDigestAndNoFork(t *testing.T) {
	arm := mustLoad(t, someTasks+anArm+"model: {name: deepseek/deepseek-coder, api: anthropic}", nil).Arms[0]
	require.Equal(t, 4096, arm.Model.MaxTokens)
	unlisted, repriced := arm, arm
	unlisted.Model.Price, unlisted.Model.PriceSource, unlisted.Model.MaxTokens, unlisted.Model.LoweredFrom = nil, PriceSource{}, 32000, 0
	repriced.Model.Price, repriced.Model.PriceSource.Date = &Price{Input: 9}, "2030-01-01"
	for _, other := range []Arm{unlisted, repriced} {
		require.Equal(t, arm.Digest(), other.Digest())
		require.Empty(t, arm.DifferingKeys(other))
	}
	stated := arm
	stated.Model.PriceSource = PriceSource{}
	require.Equal(t, []string{"price"}, arm.DifferingKeys(stated), "whether or not the table agrees today")
}

func TestContextSizes(t *testing.T) {
	for written, want := range map[string]int{
		"anthropic/claude-haiku-4-5":                                200_000,
		"{name: anthropic/claude-haiku-4-5, context_tokens: 50000}": 50_000,
		"openrouter/anthropic/claude-haiku-4.5":                     200_000,
		"vllm/gpt-5.5":                                              0,
	} {
		require.Equal(t, want, loadModel(t, written).ContextSize(), written)
	}
	arms := mustLoad(t, someTasks+"model: {name: vllm/m, context_tokens: 9000}\narms: {control: , other: {model: vllm/n}}", nil).Arms
	require.Equal(t, []int{9000, 0}, []int{arms[0].Model.ContextSize(), arms[1].Model.ContextSize()})
}

func TestAnthropicsOutputCap(t *testing.T) {
	for written, want := range map[string][2]int{
		"anthropic/claude-opus-5-5#high":                         {32000, 0},
		"anthropic/claude-opus-5-5#xhigh":                        {64000, 64000},
		"{name: anthropic/claude-opus-5-5#max, max_tokens: 900}": {900, 64000},
		"{name: deepseek/deepseek-coder#max, api: anthropic}":    {4096, 4096},
		"openai/gpt-5.5#xhigh":                                   {0, 0},
		"anthropic/m#max\nagent: {command: my-agent}":            {0, 64000},
	} {
		model := loadModel(t, written)
		require.Equal(t, want, [2]int{model.MaxTokens, model.AdvisedMaxTokens()}, written)
	}
}
