package embedded

import (
	"errors"
	"fmt"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
	"go.uber.org/zap"
)

var errCannotListen = errors.New("cannot listen on loopback")

// listenFailure is the fatal message by which the server reports a port that it could not bind.
const listenFailure = "Failed to start gRPC listener"

// serverLogger lowers the server's messages to debug level. The server reports routine events, such
// as a poll cut short by shutdown, as errors; real failures reach clients as failed calls.
type serverLogger struct {
	log      *zap.Logger
	stopping atomic.Bool
}

// Debug drops the server's own debug messages: there are dozens for every workflow.
func (*serverLogger) Debug(string, ...tag.Tag) {}

func (l *serverLogger) Info(msg string, tags ...tag.Tag)   { l.debug(msg, tags) }
func (l *serverLogger) Warn(msg string, tags ...tag.Tag)   { l.debug(msg, tags) }
func (l *serverLogger) Error(msg string, tags ...tag.Tag)  { l.debug(msg, tags) }
func (l *serverLogger) DPanic(msg string, tags ...tag.Tag) { l.debug(msg, tags) }
func (l *serverLogger) Panic(msg string, tags ...tag.Tag)  { l.log.Panic(msg, fields(tags)...) }

// Fatal ends the process only when the running server cannot go on.
func (l *serverLogger) Fatal(msg string, tags ...tag.Tag) {
	switch {
	case msg == listenFailure:
		// The server expects no return, so unwind to recoverListenFailure.
		panic(fmt.Errorf("%w: %v", errCannotListen, tags[0].Value()))
	case l.stopping.Load():
		// A service logs a fatal error if it is stopped before it began to serve.
		l.debug(msg, tags)
	default:
		l.log.Fatal("the embedded Temporal server failed: "+msg, fields(tags)...)
	}
}

// recoverListenFailure, when deferred, turns a failure to bind a port into an error.
func recoverListenFailure(err *error) {
	recovered := recover()
	if cause, ok := recovered.(error); ok && errors.Is(cause, errCannotListen) {
		*err = cause
	} else if recovered != nil {
		panic(recovered)
	}
}

func (l *serverLogger) debug(msg string, tags []tag.Tag) {
	if entry := l.log.Check(zap.DebugLevel, msg); entry != nil {
		entry.Write(fields(tags)...)
	}
}

func fields(tags []tag.Tag) []zap.Field {
	converted := make([]zap.Field, len(tags))
	for i, t := range tags {
		converted[i] = zap.Any(t.Key(), t.Value())
	}
	return converted
}
