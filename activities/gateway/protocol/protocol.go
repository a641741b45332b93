// Package protocol is the interface of a model's wire format, and what its
// implementations share. Each format is known in one package below this one.
package protocol

import (
	"bufio"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Protocol is one wire format. It has no state.
type Protocol interface {
	API() experiments.API
	// Path is where requests are posted, below a server's base address.
	Path() string
	// HistoryField is the field of a request that lists the conversation's items.
	HistoryField() string

	Client
	Reader
	Editor
	Server
}

// Client asks a model.
type Client interface {
	// SetHeaders adds what every request needs. An empty key is not sent.
	SetHeaders(header http.Header, key string)
	NewConversation(model experiments.Model) Conversation
	// ReadReply decodes a reply, streamed or not. An error that the server reported in it is a *ServerError.
	ReadReply(body *bufio.Reader) (Reply, error)
}

// Reader reads the parts of a request that an agent wrote.
type Reader interface {
	// System is the system prompt, where that is a setting and not an item.
	System(settings rawjson.Object) string
	// CacheKey is the agent's name for the conversation.
	CacheKey(settings rawjson.Object) string
	Role(item gjson.Result) Role
	Results(item gjson.Result) []Result
	// Tool reads an entry of a list of tools, or a choice of one.
	Tool(tool gjson.Result) OfferedTool
	// CheckRecordable refuses what would keep part of the conversation from the journal. Its error is for the agent.
	CheckRecordable(settings rawjson.Object, history []Item) error
}

// Editor changes a request on its way to the model.
type Editor interface {
	// Impose overrides the request's settings with the model's. A zero setting keeps the request's.
	Impose(request *Outgoing, model experiments.Model)
	// SetCacheKey names the conversation.
	SetCacheKey(settings rawjson.Object, key string)
	// DropBoundThinking removes the thinking in the first items of the history. A server refuses
	// signed thinking once the history before it has changed.
	DropBoundThinking(request *Outgoing, items int)
	UserMessage(text string) string
	// Append adds an item to a history.
	Append(history []string, item string) []string
	// Adopt converts items that a Conversation encoded, so that they can join an agent's request that has these freeform tools.
	Adopt(items, freeform []string) []string
}

// Server encodes replies that no model made.
type Server interface {
	// Answer encodes a whole reply, or its stream.
	Answer(answer Answer) string
	// KeepAlive may come before a stream any number of times without changing it.
	KeepAlive() string
}

// Source makes the requests of one conversation.
type Source interface {
	// Body is the request for the next turn, in pieces.
	Body() ([][]byte, error)
	// Added reports whether the text is new in that request.
	Added(text string) bool
	// OffersOnly reports whether the request leaves the model no tool but the named ones.
	OffersOnly(names []string) bool
	// Adapt changes the request to avoid a field that the server complained of, and reports whether it could.
	Adapt(complaint string) bool
}

// Conversation is the built-in agent's source of requests. It keeps the history
// encoded, so that a turn costs no more work as the history grows.
type Conversation interface {
	Source
	// Start encodes what comes before the first turn, in place of any history so far.
	Start(system, prompt, cacheKey string) error
	// Offer sets the tools of the requests to come: all of them before Start, and then those that a rule has left.
	Offer(tools []Tool)
	// Add encodes a turn whose calls all have results.
	Add(turn transcript.Turn) error
}

// Tool is a tool as the model is told of it.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}
