package wire

import (
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Final encodes a made-up reply with text and no call. It is the only way to stop that all agents handle cleanly.
func (r *Request) Final(text string) string {
	return r.Protocol.Answer(protocol.Answer{ID: "nightlab", Model: r.Model(), Text: &text, Stream: r.Stream})
}

// ContentType is that of the reply.
func (r *Request) ContentType() string {
	if r.Stream {
		return "text/event-stream"
	}
	return "application/json"
}

// KeepAlive may go before the reply any number of times without changing it.
func (r *Request) KeepAlive() string {
	if !r.Stream {
		return "\n"
	}
	return r.Protocol.KeepAlive()
}

// Error encodes an error that clients of every protocol can read.
func Error(message string) string {
	return `{"type":"error","error":{"type":"invalid_request_error","message":` + rawjson.Encode(message) + `}}`
}

// LateError encodes an error for when a success status has already been sent.
func (r *Request) LateError(message string) string {
	if !r.Stream {
		return Error(message)
	}
	return "event: error\ndata: " + Error(message) + "\n\n"
}

// Models lists one model, for clients of every protocol.
func Models(id string) string {
	return `{"object":"list","has_more":false,"models":[],"data":[{"id":` + rawjson.Encode(id) + `,"object":"model","type":"model","created":1,"created_at":"1970-01-01T00:00:01Z","owned_by":"nightlab","lifecycle":"active","display_name":` + rawjson.Encode(id) + `}]}`
}
