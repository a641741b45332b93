// Package responses is OpenAI's Responses.
package responses

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Protocol is Responses.
var Protocol protocol.Protocol = format{}

type format struct{}

const historyField = "input"

func (format) API() experiments.API { return experiments.OpenAIResponses }
func (format) Path() string         { return "/responses" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) { protocol.SetBearer(header, key) }

func (format) System(settings rawjson.Object) string { return settings.Get("instructions").Str }

func (format) CacheKey(settings rawjson.Object) string { return settings.Get("prompt_cache_key").Str }

func (format) SetCacheKey(settings rawjson.Object, key string) {
	settings.Set("prompt_cache_key", rawjson.Encode(key))
}

func (format) Role(item gjson.Result) protocol.Role {
	switch kind := item.Get("type").Str; {
	case kind == "reasoning" || strings.HasSuffix(kind, "_call"):
		return protocol.Model
	case kind == "additional_tools" || kind == "tool_search_output":
		return protocol.ToolList
	case strings.HasSuffix(kind, "_output"):
		return protocol.Other
	}
	return protocol.RoleNamed(item.Get("role").Str)
}

func (format) Results(item gjson.Result) []protocol.Result {
	if !strings.HasSuffix(item.Get("type").Str, "_output") {
		return nil
	}
	return []protocol.Result{{ID: item.Get("call_id").Str, Output: item.Get("output")}}
}

// agentTools matches the types of tool that the agent runs. Any other is taken to be the provider's.
var agentTools = regexp.MustCompile(`^(|function|custom|namespace|local_shell|apply_patch|(computer|tool_search)(_\w+)?)$`)

func (format) Tool(tool gjson.Result) protocol.OfferedTool {
	kind := tool.Get("type").Str
	offered := protocol.OfferedTool{Name: tool.Get("name").Str, AtProvider: !agentTools.MatchString(kind), Freeform: kind == "custom"}
	if kind == "namespace" {
		offered.Members = tool.Get("tools")
	}
	return offered
}

func (format) CheckRecordable(settings rawjson.Object, history []protocol.Item) error {
	for _, name := range []string{"previous_response_id", "conversation", "prompt", "background"} {
		if value := settings.Get(name); value.Type != gjson.Null && value.Type != gjson.False {
			return fmt.Errorf("nightlab refuses %s, as it must see the whole conversation; send the history in each request", name)
		}
	}
	if slices.ContainsFunc(history, func(it protocol.Item) bool { return kindOf(it.Raw) == "item_reference" }) {
		return errors.New("nightlab refuses item_reference, as it must see the whole conversation; turn store off in the agent")
	}
	return nil
}

func kindOf(item string) string { return gjson.Get(item, "type").Str }

func (format) Impose(request *protocol.Outgoing, model experiments.Model) {
	request.Settings.Merge(rawjson.Encode(tuningOf(model)))
	request.AskOpenRouterToCache(model)
}

// DropBoundThinking removes the reasoning items, in which a proxy for Anthropic's models carries it.
func (format) DropBoundThinking(request *protocol.Outgoing, items int) {
	earlier := slices.DeleteFunc(slices.Clone(request.History[:items]), func(item string) bool { return kindOf(item) == "reasoning" })
	request.History = append(earlier, request.History[items:]...)
}

func (format) UserMessage(text string) string {
	return `{"type":"message","role":"user","content":[{"type":"input_text","text":` + rawjson.Encode(text) + `}]}`
}

func (format) Append(history []string, item string) []string { return append(history, item) }

// Adopt turns the calls of freeform tools, and their results, back into the form in which they came.
func (format) Adopt(items, freeform []string) []string {
	calls := map[string]bool{}
	return lists.Map(items, func(item string) string {
		fields := rawjson.ObjectOf(item)
		switch id := fields.Get("call_id").Str; {
		case kindOf(item) == "function_call" && slices.Contains(freeform, fields.Get("name").Str):
			calls[id] = true
			fields.Set("type", `"custom_tool_call"`)
			fields.Set("input", rawjson.Encode(gjson.Get(fields.Get("arguments").Str, "input").Str))
			fields.Remove("arguments")
		case calls[id]:
			fields.Set("type", `"custom_tool_call_output"`)
		default:
			return item
		}
		return fields.String()
	})
}
