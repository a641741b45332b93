package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Provider is the first part of a model's short name.
type Provider string

// The providers that need special handling.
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

// providerDefaults are the settings that a Provider implies.
type providerDefaults struct {
	api         API
	url, keyEnv string
	hosts       string // a pattern for a hosted vendor's own hosts; a group in it holds the region
	free        bool
	concurrency int
}

// Azure, Bedrock and Ollama take their address from the environment: see defaultAddress.
var providers = map[Provider]providerDefaults{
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

func providerNames() []string {
	return lists.Map(slices.Sorted(maps.Keys(providers)), func(name Provider) string { return string(name) })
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

// vendor names who bills for the model: the owner of its address or, behind a proxy,
// the vendor in its short name. It is empty for any other server.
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

// defaultAddress is a provider's address when the file gives no url. path comes from bedrockRoute.
func defaultAddress(name Provider, path string) (string, error) {
	switch name {
	case Ollama:
		return ollamaAddress(os.Getenv("OLLAMA_HOST"))
	case Azure:
		address, err := readURL(os.Getenv("AZURE_OPENAI_ENDPOINT"))
		if err != nil {
			return "", errors.New("AZURE_OPENAI_ENDPOINT is not set to a base address such as https://NAME.openai.azure.com")
		}
		return azureAddress(address), nil
	case Bedrock:
		region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		if !awsRegion.MatchString(region) {
			return "", errors.New("AWS_REGION is not set to a region such as us-east-1")
		}
		return fmt.Sprintf("https://bedrock-mantle.%s.api.aws%s", region, path), nil
	}
	return providers[name].url, nil
}

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// bedrockRoute gives the api and path on which Bedrock serves a model.
func bedrockRoute(id string) (API, string) {
	switch vendor, model, _ := strings.Cut(id, "."); {
	case vendor == "anthropic":
		return Anthropic, "/anthropic/v1"
	case vendor == "openai" && !strings.HasPrefix(model, "gpt-oss"):
		return OpenAIResponses, "/openai/v1"
	case vendor == "xai" || strings.HasPrefix(model, "gemma-4"):
		return OpenAIChat, "/openai/v1"
	}
	return OpenAIChat, "/v1"
}

// azureAddress adds the path of the API to a resource's endpoint, which is all that Azure's portal shows.
func azureAddress(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Path != "" {
		return address
	}
	parsed.Path = "/openai/v1"
	return parsed.String()
}

// ollamaAddress reads OLLAMA_HOST as Ollama's client does. The address is in the arm's digest,
// so the common spellings of "this machine" all give the default address.
func ollamaAddress(value string) (string, error) {
	value = strings.Trim(value, "\"' \t\r\n")
	scheme, rest, hasScheme := strings.Cut(value, "://")
	defaultPort := map[string]string{"http": "80", "https": "443"}[scheme]
	if !hasScheme {
		scheme, rest, defaultPort = "http", value, "11434"
	}
	hostPort, path, _ := strings.Cut(rest, "/")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() || host == "localhost" && scheme == "http" {
		host = "127.0.0.1"
	}
	port = cmp.Or(port, defaultPort)
	_, badPort := strconv.ParseUint(port, 10, 16)
	address, err := readURL(strings.TrimRight(scheme+"://"+net.JoinHostPort(host, port)+"/"+path, "/") + "/v1")
	if err != nil || badPort != nil {
		return "", errors.New("OLLAMA_HOST is not HOST, HOST:PORT or an http or https address without credentials")
	}
	return address, nil
}
