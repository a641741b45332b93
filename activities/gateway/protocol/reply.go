package protocol

import (
	"cmp"
	"fmt"
	"math"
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

// Ended applies a finish reason. An unknown or missing reason makes the reply unusable, so that it
// cannot end a ticket. A reply with calls does not end one, so it may lack a reason.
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

// UnusableReply is a complete response with no reply to act on. It was still paid for.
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

// ReadCharge reads a usage object of any of the protocols.
func ReadCharge(usage gjson.Result) transcript.Charge {
	count := func(paths ...string) int {
		n := 0
		for _, path := range paths {
			n = cmp.Or(n, int(min(max(0, usage.Get(path).Int()), math.MaxInt32)))
		}
		return n
	}
	used := transcript.Usage{
		Input:      count("prompt_tokens"),
		Output:     count("completion_tokens", "output_tokens"),
		CacheRead:  count(providers.CacheReads...),
		CacheWrite: count(providers.CacheWrites...),

		CacheWriteHour: count(providers.HourCacheWrites...),
	}
	// Messages alone leaves cached tokens out of its count of input.
	used.Input = cmp.Or(used.Input, count("input_tokens")+count("cache_read_input_tokens")+count("cache_creation_input_tokens"))
	// Gemini and xAI leave reasoning out of their count of output, but not out of the total.
	used.Output = max(used.Output, count("total_tokens")-used.Input)
	charge := transcript.Charge{Cost: statedCost(usage)}
	if used.Input > 0 { // no real prompt has 0 tokens: that is a server's way of not counting
		charge.Usage = &used
	}
	return charge
}

// ReadServer reads the model and provider from the top level of a reply, in any protocol.
func ReadServer(reply gjson.Result) transcript.Server {
	name := func(field string) string { return fmt.Sprintf("%.200s", reply.Get(field).Str) }
	return transcript.Server{Model: name("model"), Provider: name("provider")}
}

// statedCost is OpenRouter's figure. With the user's own provider key it is only a fee, and the provider's bill is added.
func statedCost(usage gjson.Result) *float64 {
	figure := usage.Get("cost")
	dollars := figure.Num
	if usage.Get("is_byok").Bool() {
		dollars += usage.Get("cost_details.upstream_inference_cost").Num
	}
	if figure.Type != gjson.Number || dollars < 0 || math.IsInf(dollars, 0) || math.IsNaN(dollars) {
		return nil
	}
	return &dollars
}
