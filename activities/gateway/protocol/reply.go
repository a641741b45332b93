package protocol

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// PauseCorrection asks a model to go on with a turn that it has not finished.
const PauseCorrection = "Your turn was paused. Carry on."

// Reply is a model's answer, before it is reviewed.
type Reply struct {
	transcript.Turn
	Reasoning string
	Cut       bool // by the output cap
	MeantCall bool // the server says that the model called a tool
}

// Size is about what the reply adds to the journal, and to every later request.
func (r Reply) Size() int {
	size := len(r.Text) + len(r.Extra)
	for _, call := range r.Calls {
		size += len(call.ID) + len(call.Tool) + len(call.Arguments) + len(call.Extra)
	}
	return size
}

// Ended applies a finish reason. Only one that is known to be good can end a
// ticket, but calls end none, so they need no reason.
func (r Reply) Ended(reason string) (Reply, error) {
	switch ending := providers.Endings[strings.ToLower(reason)]; {
	case ending == providers.Broken && reason == "" && len(r.Calls) > 0:
	case ending == providers.Broken || ending == providers.NoContext:
		return Reply{}, &UnusableReply{Reason: reason, Ending: ending, Charge: r.Charge}
	case ending == providers.Paused && len(r.Calls) == 0:
		r.Correction = PauseCorrection
	default:
		r.Cut, r.MeantCall = ending == providers.Cut, ending == providers.Called
		r.Refused = r.Refused || ending == providers.Refused
	}
	return r, nil
}

// UnusableReply is a whole response that holds no reply to act on. It was paid for all the same.
type UnusableReply struct {
	Reason string
	Ending providers.Ending
	Charge transcript.Charge
}

func (e *UnusableReply) Error() string {
	return fmt.Sprintf("its finish reason is %.80s", cmp.Or(e.Reason, "missing"))
}

// ServerError is an error in a server's own words, which may hold the key.
type ServerError struct {
	Status  int
	Header  http.Header
	Body    string
	InReply bool // it came after a success status
}

func (e *ServerError) Error() string { return fmt.Sprintf("error %d", e.Status) }

// ErrorInReply reads an error object that came in place of a reply, or in the middle of one.
func ErrorInReply(body gjson.Result) *ServerError {
	status := int(body.Get("error.code").Int())
	if status < 400 || status > 599 {
		named := func(path string) int { return providers.Statuses[body.Get(path).Str] }
		status = cmp.Or(named("error.code"), named("code"), named("error.type"), http.StatusInternalServerError)
	}
	return &ServerError{Status: status, Body: body.Raw, InReply: true}
}
