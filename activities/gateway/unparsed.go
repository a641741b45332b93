package gateway

import (
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const unparsedCorrection = "The server could not parse your tool call, so it was not run. " +
	"Check its syntax and call again, with less text if it was long."

// correctUnparsed makes a turn of a reply that the server failed to parse, since
// the same request tends to fail in the same way. No usage comes with such an
// error: the request is journaled as lost, and the turn charges nothing.
// An outside agent is never corrected, so for it this is an empty reply.
func (s *Session) correctUnparsed(cause string, took time.Duration, t *tries) error {
	if err := s.config.Journal.Lost(cause); err != nil {
		return err
	}
	return s.accept(protocol.Reply{Turn: transcript.Turn{
		Correction: unparsedCorrection, Fault: transcript.UnparsedCall,
		Charge: transcript.Charge{Usage: &transcript.Usage{}, Cost: new(0.0)},
	}}, took, t)
}
