package providers

import "github.com/nightlab-dev/nightlab/experiments"

// Local is a kind of server that people run themselves. Paths are below its address, without /v1.
type Local struct {
	Provider experiments.Provider
	OwnedBy  string // what its list of models says in owned_by

	LoadPath string // a POST of a model's name loads it, with the context that requests will get
	SizePath string // tells the size of that context
	Models   string // the list of models in that reply; "" if the reply is about the one model
	Name     string // the field that names a model in the list
	Size     string // the field that holds the size

	DropsHistory bool // it answers a request that is too long, without its oldest messages
	HidesErrors  bool // an error in mid-stream only ends the stream
	Fix          string
	Source       string
}

// Locals are the kinds that are known.
var Locals = []Local{
	{
		Provider: experiments.Ollama, OwnedBy: "library",
		LoadPath: "/api/generate", SizePath: "/api/ps", Models: "models", Name: "name", Size: "context_length",
		DropsHistory: true, HidesErrors: true,
		Fix:    "restart Ollama with OLLAMA_CONTEXT_LENGTH=65536 in its environment, as in `OLLAMA_CONTEXT_LENGTH=65536 ollama serve`",
		Source: "Ollama's Context length page, server/prompt.go and middleware/openai.go",
	},
	{
		Provider: experiments.LlamaCpp, OwnedBy: "llamacpp", SizePath: "/props", Size: "default_generation_settings.n_ctx",
		Fix:    "restart llama-server with `--ctx-size 65536`, which its --parallel slots may share",
		Source: "llama.cpp's server README",
	},
	{
		Provider: experiments.VLLM, OwnedBy: "vllm", SizePath: "/v1/models", Models: "data", Name: "id", Size: "max_model_len",
		Fix:    "restart vLLM with `--max-model-len 65536`",
		Source: "vLLM's ModelCard",
	},
	{
		Provider: experiments.LMStudio, OwnedBy: "organization_owner", SizePath: "/api/v0/models", Models: "data", Name: "id", Size: "loaded_context_length",
		DropsHistory: true,
		Fix:          "load the model again with `lms load --context-length 65536`",
		Source:       "LM Studio's REST API v0 page",
	},
}
