package gateway

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	// padding is a few words, so that it seldom makes a request too long by itself.
	padding = "Read this with care. "
	// shortReply is the smallest output cap that every protocol accepts.
	shortReply = 16
)

// contextWatch detects a server that silently drops the oldest messages of a request.
type contextWatch struct {
	asked         bool
	size          int  // of the server's context, in tokens; 0 if unknown
	bytes, tokens int  // of the last request that was answered
	countsLess    bool // this server's token count has fallen with nothing dropped, so a fall proves nothing
}

// suspects reports whether a request may have lost messages.
func (w *contextWatch) suspects(bytes, tokens int, dropsHistory bool) bool {
	if bytes < w.bytes { // it was trimmed or compacted
		w.bytes, w.tokens = 0, 0
	}
	fell := tokens < w.tokens && !w.countsLess
	mayOverflow := dropsHistory && w.size > 0 && w.tokens+bytes-w.bytes > w.size // no token is shorter than a byte
	return fell || mayOverflow
}

// checkContext turns a reply into a failure if the server's context is too small, or the model did not see the whole request.
func (s *Session) checkContext(ctx context.Context, answer protocol.Reply) (*failure, error) {
	e, w := s.endpoint, &s.context
	if e.model.Hosted() || e.inProcess() {
		return nil, nil
	}
	if !w.asked { // the model is loaded by now
		w.asked, w.size = true, e.servedContext(ctx)
	}
	failed := e.refuseContext(w.size)
	if failed == nil && answer.Usage != nil {
		truncated, err := s.wasTruncated(ctx, *answer.Usage)
		if err != nil {
			return nil, err
		}
		if truncated {
			w.bytes, w.tokens = 0, 0 // a trim may follow
			failed = &failure{cause: fmt.Sprintf("the server at %s dropped part of the request to fit its context", e.host()), outcome: transcript.ContextLimit}
		}
	}
	if failed != nil {
		failed.charge, failed.mayBePaid = answer.Charge, true
	}
	return failed, nil
}

// wasTruncated reports whether the server dropped messages. When in doubt it repeats the request with words
// added to the oldest message; if the token count stays the same, that message was dropped.
func (s *Session) wasTruncated(ctx context.Context, used transcript.Usage) (bool, error) {
	e, w := s.endpoint, &s.context
	drops := e.local().DropsHistory
	if drops && w.size > 0 && used.Input+used.Output > w.size { // it dropped history while the model wrote
		return true, nil
	}
	if w.suspects(e.sentBytes, used.Input, drops) {
		padded, failed, err := s.sendDiagnostic(ctx, "a test for dropped messages", e.pad)
		if err != nil {
			return false, err
		}
		if failed == nil && padded.Usage != nil && padded.Usage.Input == used.Input {
			return true, nil
		}
		w.countsLess = w.countsLess || used.Input < w.tokens
	}
	w.bytes, w.tokens = e.sentBytes, used.Input
	return false, nil
}

// pad puts words before the text of the first user message, and asks for a short reply.
func (e *endpoint) pad(request *protocol.Outgoing) {
	e.protocol.Impose(request, experiments.Model{MaxTokens: shortReply})
	for i, item := range request.History {
		if e.protocol.Role(gjson.Parse(item)) != protocol.User {
			continue
		}
		path := "content"
		if gjson.Get(item, path).IsArray() {
			path = "content.#(text).text"
		}
		if text := gjson.Get(item, path); text.Type == gjson.String && text.Index > 0 {
			opened := text.Index + len(`"`)
			request.History[i] = item[:opened] + padding + item[opened:]
			return
		}
	}
}

// findHiddenError asks again without streaming, since the server then says what went wrong.
func (s *Session) findHiddenError(ctx context.Context, early *failure) (*failure, error) {
	_, failed, err := s.sendDiagnostic(ctx, "a test for an error that the stream left out", func(request *protocol.Outgoing) {
		request.Settings.Remove("stream", "stream_options")
	})
	return cmp.Or(failed, early), err
}

// sendDiagnostic sends an edited copy of the request. The experiment pays for it, and it costs the agent no time.
func (s *Session) sendDiagnostic(ctx context.Context, purpose string, edit func(*protocol.Outgoing)) (protocol.Reply, *failure, error) {
	answer, failed := s.endpoint.exchange(ctx, 0, s.gateway.stall, edit)
	charge := answer.Charge
	if failed != nil {
		charge, failed.charge = failed.charge, transcript.Charge{}
	}
	if charge == (transcript.Charge{}) {
		return answer, failed, nil
	}
	return answer, failed, s.discard(purpose, charge)
}
