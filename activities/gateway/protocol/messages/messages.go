// Package messages is Anthropic's Messages.
package messages

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Protocol is Messages.
var Protocol protocol.Protocol = format{}

type format struct{}

const (
	historyField = "messages"
	version      = "2023-06-01"
)

func (format) API() experiments.API { return experiments.Anthropic }
func (format) Path() string         { return "/messages" }
func (format) HistoryField() string { return historyField }

func (format) SetHeaders(header http.Header, key string) {
	header.Set("Anthropic-Version", version)
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

func (format) System(settings rawjson.Object) string { return protocol.TextOf(settings.Get("system")) }

func (format) CacheKey(settings rawjson.Object) string {
	return settings.Get("metadata").Get("user_id").Str
}

func (format) SetCacheKey(settings rawjson.Object, key string) {
	settings.Set("metadata", rawjson.With(string(settings["metadata"]), "user_id", rawjson.Encode(key)))
}

func (format) Role(item gjson.Result) protocol.Role { return protocol.RoleNamed(item.Get("role").Str) }

func (format) Results(item gjson.Result) []protocol.Result {
	var results []protocol.Result
	for _, block := range item.Get("content").ForEach {
		if fields := block.Map(); fields["type"].Str == "tool_result" {
			results = append(results, protocol.Result{ID: fields["tool_use_id"].Str, Output: fields["content"], Failed: fields["is_error"].Bool()})
		}
	}
	return results
}

// agentTools matches the types of tool that the agent runs. Any other is taken to be the provider's.
var agentTools = regexp.MustCompile(`^(|custom|(bash|text_editor|computer|memory|tool_search)(_\w+)?)$`)

func (format) Tool(tool gjson.Result) protocol.OfferedTool {
	return protocol.OfferedTool{Name: tool.Get("name").Str, AtProvider: !agentTools.MatchString(tool.Get("type").Str)}
}

// CheckRecordable refuses nothing, since a request always holds its whole conversation.
func (format) CheckRecordable(rawjson.Object, []protocol.Item) error { return nil }

func (f format) Impose(request *protocol.Outgoing, model experiments.Model) {
	settings := request.Settings
	if limit := cmp.Or(model.MaxTokens, max(int(settings.Get("max_tokens").Int()), model.AdvisedMaxTokens())); limit > 0 {
		settings.Set("max_tokens", strconv.Itoa(limit))
	}
	if model.Effort != "" {
		f.clearEffort(request, model.Effort)
	}
	settings.Merge(rawjson.Encode(tuningOf(model)))
	if !request.AsksForCaching() {
		f.markCache(request.History)
	}
}

// clearEffort changes what would overrule the arm's effort. The rest of thinking, such as block_binding, stays the agent's.
func (f format) clearEffort(request *protocol.Outgoing, effort string) {
	if thinking := request.Settings.Get("thinking"); thinking.Exists() {
		request.Settings.Set("thinking", rawjson.Without(thinking.Raw, "type", "budget_tokens"))
	}
	for i, item := range request.History { // Claude Code sets its effort in system messages
		if f.Role(gjson.Parse(item)) == protocol.System && gjson.Get(item, "output_config.effort").Exists() {
			config := rawjson.With(gjson.Get(item, "output_config").Raw, "effort", rawjson.Encode(effort))
			request.History[i] = rawjson.With(item, "output_config", config)
		}
	}
}

// markCache puts breakpoints where the built-in agent does: at the ends of the last two user messages.
func (f format) markCache(history []string) {
	marked := 0
	for i := len(history) - 1; i >= 0 && marked < 2; i-- {
		if f.Role(gjson.Parse(history[i])) != protocol.User {
			continue
		}
		if blocks := blocksOf(history[i]); len(blocks) > 0 {
			blocks[len(blocks)-1] = rawjson.With(blocks[len(blocks)-1], "cache_control", protocol.Ephemeral)
			history[i] = rawjson.With(history[i], "content", rawjson.List(blocks))
			marked++
		}
	}
}

// DropBoundThinking asks the server to drop the thinking, as only the server knows which blocks are still valid.
func (format) DropBoundThinking(request *protocol.Outgoing, _ int) {
	const beta = "thinking-binding-controls-2026-08-01"
	if !request.Settings.Get("thinking").Get("type").Exists() {
		request.Settings.Merge(`{"thinking":{"type":"adaptive"}}`)
	}
	request.Settings.Merge(`{"thinking":{"block_binding":{"prefix_mismatch_behavior":"drop_block"}}}`)
	request.Header.Add("Anthropic-Beta", beta)
}

func (format) UserMessage(text string) string {
	return rawjson.Encode(message[block]{Role: "user", Content: []block{{Type: "text", Text: text}}})
}

// Append joins a user's words to the user's message before them, so that the roles still alternate.
func (f format) Append(history []string, item string) []string {
	if f.Role(gjson.Parse(item)) != protocol.User {
		return append(history, item)
	}
	for i, before := range slices.Backward(history) {
		role := f.Role(gjson.Parse(before))
		if role == protocol.User {
			history[i] = rawjson.With(before, "content", rawjson.List(append(blocksOf(before), blocksOf(item)...)))
			return history
		}
		if role != protocol.System {
			break
		}
	}
	return append(history, item)
}

// Adopt takes off the cache marks, since Anthropic allows four and the agent may have used them.
func (format) Adopt(items, _ []string) []string {
	return lists.Map(items, func(item string) string {
		if !gjson.Get(item, "content.#(cache_control)").Exists() {
			return item
		}
		unmarked := lists.Map(blocksOf(item), func(block string) string { return rawjson.Without(block, "cache_control") })
		return rawjson.With(item, "content", rawjson.List(unmarked))
	})
}

func blocksOf(message string) []string {
	content := gjson.Get(message, "content")
	if content.Type == gjson.String {
		return []string{`{"type":"text","text":` + content.Raw + `}`}
	}
	return lists.Map(content.Array(), func(block gjson.Result) string { return block.Raw })
}
