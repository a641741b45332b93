package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOllamaHost(t *testing.T) {
	for value, want := range map[string]string{
		"": "http://127.0.0.1:11434/v1", "0.0.0.0": "http://127.0.0.1:11434/v1", "[::]:11434": "http://127.0.0.1:11434/v1",
		"http://localhost:11434/": "http://127.0.0.1:11434/v1", ":9": "http://127.0.0.1:9/v1", "::1": "http://[::1]:11434/v1",
		`"box"`: "http://box:11434/v1", "box:9": "http://box:9/v1", "http://box": "http://box:80/v1", "https://box/a/": "https://box:443/a/v1",
	} {
		t.Setenv("OLLAMA_HOST", value)
		require.Equal(t, want, loadModel(t, "ollama/m").URL, value)
	}
	for _, value := range []string{"box:99999", "ftp://box", "http://ann:hunter@box:9", "a b"} {
		t.Setenv("OLLAMA_HOST", value)
		_, err := load(t, someTasks+anArm+"model: ollama/m", nil)
		require.ErrorContains(t, err, `exp.yaml:3: the model of arm "control" has no address: OLLAMA_HOST is not`, value)
		require.NotContains(t, err.Error(), "hunter")
		require.Equal(t, "http://box/v1", loadModel(t, "{name: ollama/m, url: http://box/v1}").URL)
	}
}

func TestAzuresEndpoint(t *testing.T) {
	t.Setenv("AZURE_OPENAI_ENDPOINT", "")
	_, err := load(t, someTasks+anArm+"model: azure/m", nil)
	require.ErrorContains(t, err, "AZURE_OPENAI_ENDPOINT is not set")

	t.Setenv("AZURE_OPENAI_ENDPOINT", "https://env.test/")
	require.Equal(t, "https://env.test/openai/v1", loadModel(t, "azure/m").URL)

	arms := mustLoad(t, someTasks+`
model: {name: azure/m, url: "https://a.test/?api-version=preview"}
arms:
  control:
  other: {model: azure/n}
  third: {model: {name: azure/m, url: https://b.test/openai/deployments/m}}
`, nil).Arms
	for i, want := range [][2]string{
		{"https://a.test/openai/v1?api-version=preview", "AZURE_OPENAI_API_KEY"},
		{"https://a.test/openai/v1?api-version=preview", "AZURE_OPENAI_API_KEY"},
		{"https://b.test/openai/deployments/m", ""},
	} {
		require.Equal(t, want, [2]string{arms[i].Model.URL, arms[i].Model.KeyEnv})
	}
}

func TestBedrockServesEachMakerOnItsOwnPath(t *testing.T) {
	t.Setenv("AWS_DEFAULT_REGION", "")
	t.Setenv("AWS_REGION", "a.test/")
	_, err := load(t, someTasks+anArm+"model: bedrock/m", nil)
	require.ErrorContains(t, err, "AWS_REGION is not set to a region")

	t.Setenv("AWS_REGION", "eu-west-1")
	arms := mustLoad(t, someTasks+`
model: bedrock/anthropic.m
arms: {control: , gpt: {model: bedrock/openai.gpt-6-sol}, oss: {model: bedrock/openai.gpt-oss-120b}}`, nil).Arms
	for i, want := range []Model{{API: Anthropic, URL: "/anthropic/v1"}, {API: OpenAIResponses, URL: "/openai/v1"}, {API: OpenAIChat, URL: "/v1"}} {
		require.Equal(t, want.API, arms[i].Model.API)
		require.Equal(t, "https://bedrock-mantle.eu-west-1.api.aws"+want.URL, arms[i].Model.URL)
		require.Equal(t, "AWS_BEARER_TOKEN_BEDROCK", arms[i].Model.KeyEnv)
	}
}

func TestAQueryMayHoldNoSecret(t *testing.T) {
	for query, want := range map[string]string{
		"api-key=hunter": "has credentials", "a=1&sig=hunter": "has credentials", "%6Bey=hunter": "has credentials",
		"a=hunter0123456789abcdef": "has credentials", "a=$hunter": "no variables", "a=%hunter": "cannot be sent", "a=1#hunter": "has a #",
	} {
		_, err := load(t, someTasks+anArm+`model: {id: m, url: "http://127.0.0.1:1/v1?`+query+`"}`, nil)
		require.ErrorContains(t, err, "exp.yaml:3: url ", query)
		require.ErrorContains(t, err, want, query)
		require.NotContains(t, err.Error(), "hunter")
	}
}
