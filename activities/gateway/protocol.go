package gateway

import (
	"bufio"
	"net/http"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// protocol is one wire format. A value serves one conversation, and keeps it
// encoded, so that a turn costs no more work as the history grows.
type protocol interface {
	// start encodes what comes before the first turn, in place of any history so far.
	start(system, prompt, cacheKey string) error
	// offer sets the tools of the requests to come: all of them before start, and then those that a rule has left.
	offer(tools []Tool)
	// add encodes a turn whose calls all have results.
	add(turn transcript.Turn) error
	// request returns the path and the body, in pieces, that ask for the next turn.
	request() (path string, body [][]byte, err error)
	// added reports whether the latest start or add put the text in the request.
	added(text string) bool
	// offersOnly reports whether the request leaves the model no tool but the named ones.
	offersOnly(names []string) bool
	// adapt reports whether it changed the request to meet a server's complaint about a field.
	adapt(complaint string) bool
	authorize(header http.Header, key string)
	// read decodes a reply. An error that the server reported in it is a *serverError.
	read(body *bufio.Reader) (reply, error)
}

func newProtocol(model experiments.Model) (protocol, error) {
	switch model.API {
	case experiments.OpenAIChat, experiments.Scripted:
		return newChat(model), nil
	case experiments.OpenAIResponses:
		return newResponses(model), nil
	case experiments.Anthropic:
		return newAnthropic(model), nil
	}
	return nil, fatalf("unknown model api %q; use %s, %s, %s or %s", model.API,
		experiments.OpenAIChat, experiments.OpenAIResponses, experiments.Anthropic, experiments.Scripted)
}

// reply is a model's answer, before it is reviewed.
type reply struct {
	transcript.Turn
	reasoning string
	cut       bool // by the output cap
	meantCall bool // the server says that the model called a tool
}

// size is about what the reply adds to the journal, and to every later request.
func (r reply) size() int {
	size := len(r.Text) + len(r.Extra)
	for _, call := range r.Calls {
		size += len(call.ID) + len(call.Tool) + len(call.Arguments) + len(call.Extra)
	}
	return size
}
