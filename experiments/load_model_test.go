package experiments

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShortNames(t *testing.T) {
	const here = "http://127.0.0.1:1/v1"
	for written, want := range map[string]Model{
		"openai/m#high":           {API: OpenAIResponses, Provider: "openai", URL: "https://api.openai.com/v1", ID: "m", Effort: "high", KeyEnv: "OPENAI_API_KEY"},
		"{name: anthropic/m#max}": {API: Anthropic, Provider: "anthropic", URL: "https://api.anthropic.com/v1", ID: "m", Effort: "max", KeyEnv: "ANTHROPIC_API_KEY", MaxTokens: 64000},
		"gemini/m":                {API: OpenAIChat, Provider: "gemini", URL: "https://generativelanguage.googleapis.com/v1beta/openai", ID: "m", KeyEnv: "GEMINI_API_KEY"},
		"deepseek/m":              {API: OpenAIChat, Provider: "deepseek", URL: "https://api.deepseek.com/v1", ID: "m", KeyEnv: "DEEPSEEK_API_KEY"},
		"xai/m":                   {API: OpenAIChat, Provider: "xai", URL: "https://api.x.ai/v1", ID: "m", KeyEnv: "XAI_API_KEY"},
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
		"{name: vllm/m, context_tokens: 128}":                      "256",
		"{name: vllm/m, price: {input: 1, output: 1, tiers: [{input: 2, output: 2}]}}":                                            `"above"`,
		"{name: vllm/m, price: {input: 1, output: 1, tiers: [{above: 9, input: 2, output: 2}, {above: 9, input: 3, output: 3}]}}": "from the shortest prompts up",
	} {
		_, err := load(t, someTasks+anArm+"model: "+written, nil)
		require.ErrorContains(t, err, "exp.yaml:3: ", written)
		require.ErrorContains(t, err, want, written)
	}
}
