package scripted

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// conversation is what the script can see of a request.
type conversation struct {
	cacheKey       string
	system, ticket string
	later          []laterMessage
	turns          int
	tools          map[string]bool
}

type laterMessage struct {
	text  string
	turns int // how many came before it
}

// readConversation serves all three protocols, whose fields do not clash.
func readConversation(request map[string]gjson.Result) conversation {
	c := conversation{
		cacheKey: cmp.Or(request["prompt_cache_key"].Str, request["metadata"].Get("user_id").Str),
		system:   textOf(request["system"]) + request["instructions"].Str,
		ticket:   request["input"].Str,
		tools:    map[string]bool{},
	}
	c.addTools(request["tools"])
	for _, message := range request["messages"].ForEach {
		c.addMessage(message)
	}
	// Responses spreads one turn over several items.
	inTurn := false
	for _, item := range request["input"].ForEach {
		kind := item.Get("type").Str
		fromModel := item.Get("role").Str == "assistant" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
		if !fromModel {
			c.addTools(item.Get("tools"))
			c.addMessage(item)
		} else if !inTurn {
			c.turns++
		}
		inTurn = fromModel
	}
	return c
}

func (c *conversation) addTools(tools gjson.Result) {
	for _, tool := range tools.Array() {
		c.tools[cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str)] = true
		c.addTools(tool.Get("tools")) // a namespace
	}
}

func (c *conversation) addMessage(message gjson.Result) {
	switch role := message.Get("role").Str; {
	case role == "assistant":
		c.turns++
	case role == "system" || role == "developer":
		c.system += textOf(message.Get("content"))
	case role == "user" && c.turns == 0:
		c.ticket += textOf(message.Get("content"))
	case role == "user":
		if text := textOf(message.Get("content")); text != "" {
			c.later = append(c.later, laterMessage{text, c.turns})
		}
	}
}

// textOf leaves out tool results, which keep their text a level deeper.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.ForEach {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}
