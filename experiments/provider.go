package experiments

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// Provider is the first part of a model's short name.
type Provider string

// The providers that are treated in a way of their own.
const (
	OpenRouter Provider = "openrouter" // the one that states the cost of each reply
	Azure      Provider = "azure"
	Bedrock    Provider = "bedrock"
	Ollama     Provider = "ollama"
	LlamaCpp   Provider = "llama.cpp"
	LMStudio   Provider = "lmstudio"
	VLLM       Provider = "vllm"

	openAI Provider = "openai"
)

// provider is what a Provider stands for.
type provider struct {
	api         API
	url, keyEnv string
	hosts       string // a pattern for a hosted vendor's own hosts; a group in it holds the region
	free        bool
	concurrency int
}

// Azure, Bedrock and Ollama take their address from the environment: see usualAddress.
var providers = map[Provider]provider{
	openAI:      {api: OpenAIResponses, url: "https://api.openai.com/v1", keyEnv: "OPENAI_API_KEY", hosts: `(?:(\w+)\.)?api\.openai\.com`},
	"anthropic": {api: Anthropic, url: "https://api.anthropic.com/v1", keyEnv: "ANTHROPIC_API_KEY", hosts: `api\.anthropic\.com`},
	OpenRouter:  {api: OpenAIChat, url: "https://openrouter.ai/api/v1", keyEnv: "OPENROUTER_API_KEY"},
	"gemini":    {api: OpenAIChat, url: "https://generativelanguage.googleapis.com/v1beta/openai", keyEnv: "GEMINI_API_KEY", hosts: `generativelanguage\.googleapis\.com`},
	"deepseek":  {api: OpenAIChat, url: "https://api.deepseek.com/v1", keyEnv: "DEEPSEEK_API_KEY", hosts: `api\.deepseek\.com`},
	"xai":       {api: OpenAIChat, url: "https://api.x.ai/v1", keyEnv: "XAI_API_KEY", hosts: `api\.x\.ai`},
	Azure:       {api: OpenAIResponses, keyEnv: "AZURE_OPENAI_API_KEY", hosts: `[\w-]+\.(?:openai|cognitiveservices|services\.ai)\.azure\.com`},
	Bedrock:     {keyEnv: "AWS_BEARER_TOKEN_BEDROCK", hosts: `bedrock-mantle\.([\w-]+)\.api\.aws`},
	Ollama:      {api: OpenAIChat, free: true, concurrency: 1},
	LlamaCpp:    {api: OpenAIChat, url: "http://127.0.0.1:8080/v1", free: true, concurrency: 1},
	LMStudio:    {api: OpenAIChat, url: "http://127.0.0.1:1234/v1", free: true, concurrency: 1},
	VLLM:        {api: OpenAIChat, url: "http://127.0.0.1:8000/v1", free: true, concurrency: 8}, // it runs requests in batches
}

// Hosted reports whether the model's short name is a hosted vendor's.
func (m Model) Hosted() bool {
	known, found := providers[m.Provider]
	return found && !known.free
}

var vendorHosts = sync.OnceValue(func() map[Provider]*regexp.Regexp {
	patterns := map[Provider]*regexp.Regexp{}
	for name, known := range providers {
		if known.hosts != "" {
			patterns[name] = regexp.MustCompile("^" + known.hosts + "()$") // so that each has a group
		}
	}
	return patterns
})

// vendor names who bills for the model: the owner of its address, or else, behind a proxy, the vendor of its short name.
// It is empty for any other server.
func (m Model) vendor() (name Provider, region string) {
	if address, err := url.Parse(m.URL); err == nil {
		for name, hosts := range vendorHosts() {
			if match := hosts.FindStringSubmatch(strings.ToLower(address.Hostname())); match != nil {
				return name, match[1]
			}
		}
	}
	if m.Hosted() {
		return m.Provider, ""
	}
	return "", ""
}
