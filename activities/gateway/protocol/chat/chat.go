// Package chat is OpenAI's Chat Completions, which most servers speak.
package chat

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Protocol is Chat Completions.
var Protocol protocol.Protocol = format{}

type format struct{}

const historyField = "messages"

func (format) API() experiments.API { return experiments.OpenAIChat }
func (format) Path() string         { return "/chat/completions" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) { protocol.SetBearer(header, key) }

func (format) System(rawjson.Object) string { return "" }

func (format) CacheKey(settings rawjson.Object) string { return settings.Get("prompt_cache_key").Str }

func (format) SetCacheKey(settings rawjson.Object, key string) {
	settings.Set("prompt_cache_key", rawjson.Encode(key))
}

func (format) Role(item gjson.Result) protocol.Role { return protocol.RoleNamed(item.Get("role").Str) }

func (format) Results(item gjson.Result) []protocol.Result {
	if item.Get("role").Str != "tool" {
		return nil
	}
	return []protocol.Result{{ID: item.Get("tool_call_id").Str, Output: item.Get("content")}}
}

func (format) Tool(tool gjson.Result) protocol.OfferedTool {
	kind := tool.Get("type").Str
	return protocol.OfferedTool{
		Name:       cmp.Or(tool.Get("function.name").Str, tool.Get("custom.name").Str, tool.Get("name").Str),
		AtProvider: kind != "" && kind != "function" && kind != "custom",
	}
}

func (format) CheckRecordable(settings rawjson.Object, _ []protocol.Item) error {
	if settings.Get("n").Int() > 1 {
		return errors.New("nightlab records one reply to a request; set n to 1")
	}
	return nil
}

func (format) Impose(request *protocol.Outgoing, model experiments.Model) {
	settings := request.Settings
	if model.MaxTokens > 0 {
		name := "max_tokens"
		if settings["max_completion_tokens"] != nil {
			settings.Remove(name)
			name = "max_completion_tokens"
		}
		settings.Set(name, strconv.Itoa(model.MaxTokens))
	}
	if settings.Get("stream").Bool() {
		settings.Merge(`{"stream_options":{"include_usage":true}}`)
	}
	if model.Effort != "" {
		settings.Remove("thinking") // it may hold a budget, which does not go with an effort
	}
	settings.Merge(rawjson.Encode(tuningOf(model)))
	request.AskOpenRouterToCache(model)
}

// DropBoundThinking removes the fields in which OpenRouter and LiteLLM carry thinking.
func (f format) DropBoundThinking(request *protocol.Outgoing, items int) {
	for i, item := range request.History[:items] {
		if f.Role(gjson.Parse(item)) == protocol.Model {
			request.History[i] = rawjson.Without(item, "reasoning_details", "thinking_blocks", "provider_specific_fields")
		}
	}
}

func (format) UserMessage(text string) string {
	return rawjson.Encode(message{Role: "user", Content: text})
}

func (format) Append(history []string, item string) []string { return append(history, item) }

func (format) Adopt(items, _ []string) []string { return items }
