package experiments

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestShortNames(t *testing.T) {
	const here = "http://127.0.0.1:1/v1"
	for written, want := range map[string]Model{
		"openai/m#high":           {API: OpenAIResponses, Provider: "openai", URL: "https://api.openai.com/v1", ID: "m", Effort: "high", KeyEnv: "OPENAI_API_KEY"},
		"{name: anthropic/m#max}": {API: Anthropic, Provider: "anthropic", URL: "https://api.anthropic.com/v1", ID: "m", Effort: "max", KeyEnv: "ANTHROPIC_API_KEY", MaxTokens: 32000},
		"openrouter/v/m:free":     {API: OpenAIChat, Provider: OpenRouter, URL: "https://openrouter.ai/api/v1", ID: "v/m:free", KeyEnv: "OPENROUTER_API_KEY"},
		"llamacpp/m":              {API: OpenAIChat, Provider: "llama.cpp", URL: "http://127.0.0.1:8080/v1", ID: "m", Price: &Price{}, Concurrency: 1},
		"{name: openai/m, api: openai-chat, seed: 0, url: " + here + "}": {API: OpenAIChat, Provider: "openai", URL: here, ID: "m", Seed: new(int64(0))},
		"{name: ollama/m:8b, url: " + here + ", extra: {a: [1, '1', 010, true, no], b: {c: null}}}": {
			API: OpenAIChat, Provider: "ollama", URL: here, ID: "m:8b", Price: &Price{}, Concurrency: 1,
			Extra: json.RawMessage(`{"a":[1,"1","010",true,"no"],"b":{"c":null}}`),
		},
	} {
		want.Patience = defaultPatience
		require.Equal(t, want, mustLoad(t, someTasks+anArm+"model: "+written, nil).Arms[0].Model, written)
	}
}

func TestWhatArmsInheritFromAShortName(t *testing.T) {
	arms := mustLoad(t, someTasks+`
model: {name: "ollama/m#low", url: http://127.0.0.1:1/v1, key_env: MY_KEY, extra: {top_k: 5}}
arms:
  a: {model: {name: ollama/other, concurrency: 3}}
  b: {model: {url: http://127.0.0.1:2/v1}}
  c: {model: vllm/m}
  control:
`, nil).Arms
	control, a, b, c := arms[0].Model, arms[1].Model, arms[2].Model, arms[3].Model
	require.Equal(t, []string{control.URL, "MY_KEY", ""}, []string{a.URL, a.KeyEnv, a.Effort})
	require.Equal(t, []int{3, 3, 0, 8}, []int{control.Concurrency, a.Concurrency, b.Concurrency, c.Concurrency})
	require.Empty(t, b.KeyEnv+c.KeyEnv)
	require.False(t, b.CostKnown())
	require.Nil(t, c.Extra)
}

func TestOnlyOpenRouterKeepsABudgetWithoutAPrice(t *testing.T) {
	const budgeted = someTasks + anArm + "budget: {experiment: {cost: 5}}\nmodel: "
	mustLoad(t, budgeted+"openrouter/v/m", nil)
	_, err := load(t, budgeted+"openai/m", nil)
	require.ErrorContains(t, err, "needs a price")
}

func TestModelMistakes(t *testing.T) {
	for written, want := range map[string]string{
		"qwen3":                                                    "PROVIDER/NAME",
		"http://127.0.0.1:1/v1":                                    "{url: ..., id: ...}",
		"antropic/m":                                               `did you mean "anthropic"`,
		"openai/m#hihg":                                            `"high"`,
		"anthropic/m#minimal":                                      `no effort "minimal"`,
		"{name: openai/m, id: n}":                                  "already gives the id",
		"{name: openai/m, seed: 1}":                                "has no seed",
		"{name: anthropic/m, seed: 1}":                             "has no seed",
		"{name: openai/m, max_tokens: 5}":                          "at least 16",
		"{name: anthropic/m, temperature: 1.5}":                    "from 0 to 1",
		"{name: anthropic/m#low, temperature: 0}":                  "no temperature",
		"{name: vllm/m, extra: [a]}":                               "must be a mapping",
		"{name: vllm/m, extra: {max_tokens: 5}}":                   "the model's own max_tokens",
		"{name: anthropic/m, url: http://127.0.0.1:1/v1/messages}": "remove /messages",
	} {
		_, err := load(t, someTasks+anArm+"model: "+written, nil)
		require.ErrorContains(t, err, "exp.yaml:3: ", written)
		require.ErrorContains(t, err, want, written)
	}
}

func TestCachedTokensHaveTheirOwnPrices(t *testing.T) {
	used := transcript.Usage{Input: 10e6, CacheRead: 7e6, CacheWrite: 2e6, Output: 1e6}
	require.InDelta(t, 1*4+7*0.4+2*5+20, *Price{Input: 4, Output: 20, CacheRead: new(0.4), CacheWrite: new(5.0)}.Of(used), 1e-9)
	require.Nil(t, Price{Input: 4, Output: 20}.Of(used))
	require.Nil(t, Price{Input: 4, Output: 20, CacheRead: new(0.4)}.Of(used))
	require.Equal(t, new(20.0), Price{Output: 20}.Of(used))
}
