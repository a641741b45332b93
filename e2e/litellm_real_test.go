//go:build real

package e2e

import (
	"fmt"
	"testing"
)

// startLiteLLM serves tinyModel in all three protocols, translating each to Chat Completions at upstream.
func startLiteLLM(t testing.TB, upstream string) *realServer {
	s := newRealServer(t)
	s.home.write(files{"litellm.yaml": fmt.Sprintf(`
model_list:
  - model_name: %[1]s
    litellm_params: {model: hosted_vllm/%[1]s, api_base: %[2]q, api_key: none, use_chat_completions_api: true}
router_settings: {num_retries: 0}
general_settings: {master_key: %[3]s}`, tinyModel, upstream, fakeKey)})
	// In any other mode it looks for .env files in the folders above its own.
	s.home.env = append(s.home.env, "LITELLM_MODE=PRODUCTION", "LITELLM_TELEMETRY_DISABLED=true")
	for _, table := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		s.home.env = append(s.home.env, "LITELLM_LOCAL_"+table+"=True") // or it would fetch a newer one
	}
	s.start("/health/liveliness", provided(t, "install-counterpart", "litellm"),
		"--config", "litellm.yaml", "--host", "127.0.0.1", "--port", s.port())
	return &s
}

func TestServerLiteLLMInEveryProtocol(t *testing.T) {
	server := startLlama(t, roomyContext, withLessons...)
	inEveryProtocol(t, startLiteLLM(t, server.url).url, server.requireCounted)
}
