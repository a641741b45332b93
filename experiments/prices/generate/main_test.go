package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/prices"
)

const flat = `"input_cost_per_token": 1e-6, "output_cost_per_token": 3e-6`

func entry(key, provider, fields string) string {
	return `"` + key + `": {"litellm_provider": "` + provider + `", "mode": "chat", ` + fields + `}`
}

func tableOf(t *testing.T, date, old string, entries ...string) string {
	t.Helper()
	table, err := generate([]byte("{"+strings.Join(entries, ",")+"}"), prices.Source{Name: "List", Date: date}, old)
	require.NoError(t, err)
	return table
}

func TestRows(t *testing.T) {
	const long = `, "input_cost_per_token_above_200k_tokens": 2e-6, "output_cost_per_token_above_200k_tokens": 6e-6`
	for _, c := range []struct{ why, key, provider, fields, want string }{
		{"every class", "a", "anthropic", flat + `, "max_input_tokens": 900, "max_output_tokens": 90, "cache_read_input_token_cost": 1e-7,
			"cache_creation_input_token_cost": 1.25e-6, "cache_creation_input_token_cost_above_1hr": 2e-6, "provider_specific_entry": {"fast": 2}`,
			`anthropic/a {"context":900,"max_output":90,"price":{"input":1,"output":3,"cache_read":0.1,"cache_write":1.25,"cache_write_1h":2},"factors":{"speed=fast":2}}`},
		{"a tier without a cache price", "b", "anthropic", flat + long + `, "cache_read_input_token_cost": 1e-7`,
			`anthropic/b {"price":{"input":1,"output":3,"cache_read":0.1,"tier":{"above":200000,"input":2,"output":6}}}`},
		{"a tier that includes its threshold", "xai/c", "xai", flat + long,
			`xai/c {"price":{"input":1,"output":3,"cache_write":1,"tier":{"above":199999,"input":2,"output":6,"cache_write":2}}}`},
		{"writes at no extra charge", "d", "deepseek", flat + `, "cache_creation_input_token_cost": 0`,
			`deepseek/d {"price":{"input":1,"output":3,"cache_write":1}}`},
		{"cheaper hours", "d", "openai", flat + `, "off_peak_pricing": {` + flat + `, "windows": [{"hours_utc": "10:00-00:00", "weekdays": [7]}]}`,
			`openai/d {"price":{"input":1,"output":3,"off_peak":{"input":1,"output":3,"windows":[{"days":[0],"from":"10:00","to":"24:00"}]}}}`},
		{"OpenAI before it charged for writes", "gpt-5.5-x", "openai", flat, `openai/gpt-5.5-x {"price":{"input":1,"output":3,"cache_write":1}}`},
		{"and since", "gpt-5.6-x", "openai", flat, `openai/gpt-5.6-x {"price":{"input":1,"output":3}}`},
		{"a service tier", "bedrock_mantle/us-x-1/e", "bedrock_mantle", flat + `, "input_cost_per_token_flex": 5e-7, "output_cost_per_token_flex": 1.5e-6`,
			`bedrock/us-x-1/e {"price":{"input":1,"output":3},"rates":{"service_tier=flex":{"input":0.5,"output":1.5}}}`},
		{"one that lacks long prompts", "f", "openai", flat + long + `, "input_cost_per_token_flex": 5e-7, "output_cost_per_token_flex": 1.5e-6`,
			`openai/f {"price":{"input":1,"output":3,"tier":{"above":200000,"input":2,"output":6}}}`},
		{"half a tier", "g", "openai", flat + `, "input_cost_per_token_above_200k_tokens": 2e-6`, `openai/g {}`},
		{"a price of 0", "h", "gemini", `"max_input_tokens": 9, "input_cost_per_token": 0, "output_cost_per_token": 0`, `gemini/h {"context":9}`},
		{"ranges", "i", "openai", flat + `, "tiered_pricing": []`, `openai/i {}`},
		{"dearer reasoning", "j", "gemini", flat + `, "output_cost_per_reasoning_token": 9e-6`, `gemini/j {}`},
		{"a price that varies by host", "openrouter/v/k", "openrouter", flat, `openrouter/v/k {}`},
	} {
		_, row, _ := strings.Cut(tableOf(t, "1", "", entry(c.key, c.provider, c.fields)), "\n")
		require.Equal(t, strings.Replace(c.want, " ", "\t", 1)+"\n", row, c.why)
	}
}

func TestOnlyChatModelsOfKnownProvidersAreKept(t *testing.T) {
	others := []string{entry("x", "other", flat), entry("azure/eu/x", "azure", flat), `"e": {"litellm_provider": "openai", "mode": "embedding"}`, `"alias": {}`}
	table := tableOf(t, "1", "", append(others, entry("xai/a", "xai", `"max_input_tokens": 2`), entry("a", "xai", `"max_input_tokens": 1`))...)
	require.Equal(t, "source\t"+`{"name":"List","date":"1"}`+"\nxai/a\t"+`{"context":2}`+"\n", table)
	_, err := generate([]byte("{"+strings.Join(others, ",")+"}"), prices.Source{}, "")
	require.ErrorContains(t, err, "format may have changed")
}

func TestAPriceThatLeavesTheListKeepsItsDate(t *testing.T) {
	stays := entry("stays", "openai", flat)
	first := tableOf(t, "1", "", stays, entry("goes", "openai", flat))
	second := tableOf(t, "2", first, stays)
	require.Contains(t, second, "openai/goes\t"+`{"price":{"input":1,"output":3},"source":{"name":"List","date":"1"}}`)
	require.Contains(t, second, "openai/stays\t"+`{"price":{"input":1,"output":3}}`)
	require.Equal(t, second, tableOf(t, "2", second, stays))
}
