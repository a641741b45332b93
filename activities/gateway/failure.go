package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// FatalError is an error that every trial would hit, and that only the user can fix.
type FatalError struct {
	Message string // the cause and the fix
}

func (e *FatalError) Error() string { return e.Message }

func fatalf(format string, args ...any) error {
	return &FatalError{Message: fmt.Sprintf(format, args...)}
}

// failure says why a request got no reply, and what to do next.
type failure struct {
	cause      string             // safe to show and store
	outcome    transcript.Outcome // set if it ends the ticket
	fix        string             // set if it is fatal
	transient  bool
	throttled  bool
	unparsed   bool // the server could not parse its model's call
	mayBePaid  bool
	endedEarly bool // the stream was closed cleanly, but with no finish reason
	retryAfter time.Duration
	charge     transcript.Charge // if the server said what it used

	boundThinking, refusedSetting bool // as in providers.Meaning
}

func (f *failure) fatal() error { return fatalf("%s; %s", f.cause, f.fix) }

func (e *endpoint) classify(reported *protocol.ServerError) *failure {
	status, meaning := reported.Status, providers.MeaningOf(reported.Body)
	f := &failure{cause: e.describe(reported.Error(), message(reported)), mayBePaid: reported.InReply}
	switch {
	case meaning == providers.UnparsedCall:
		f.unparsed = true
	case meaning == providers.NoMoney || status == http.StatusPaymentRequired && meaning != providers.Throttled:
		f.fix = "add credit or raise the account's quota, then run again"
	case meaning == providers.Throttled || status == http.StatusTooManyRequests || status == providers.StatusOverloaded:
		f.transient, f.throttled = true, true
	case meaning == providers.BoundThinking:
		f.boundThinking = true
	case meaning == providers.FullContext || status == http.StatusRequestEntityTooLarge:
		f.outcome = transcript.ContextLimit
	case meaning == providers.Refusal:
		f.outcome = transcript.Refused
	case rejectsKey(reported):
		f.fix = e.keyFix()
	case meaning == providers.UnknownModel || status == http.StatusNotFound:
		f.fix = fmt.Sprintf("check the model's id (%q) and its url, which usually ends in /v1", e.model.ID)
	case meaning == providers.NoTools:
		f.fix = "turn on tool calling in the server, or add calls: text to the model"
	case isRedirect(status):
		f.fix = "redirects are not followed, so set the model's url to the final address"
	default:
		f.transient = status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500
		f.refusedSetting = meaning == providers.RefusedSetting
	}
	if advice, err := strconv.ParseBool(reported.Header.Get("X-Should-Retry")); err == nil {
		f.transient = advice
	}
	f.retryAfter = retryAfter(reported.Header)
	return f
}

func isRedirect(status int) bool { return status/100 == 3 }

func rejectsKey(reported *protocol.ServerError) bool {
	return reported.Status == http.StatusUnauthorized || reported.Status == http.StatusForbidden || providers.MeaningOf(reported.Body) == providers.BadKey
}

func (e *endpoint) keyFix() string {
	if e.model.KeyEnv == "" {
		return "set the model's key_env to the name of a variable that holds a key"
	}
	return "put a valid key in " + e.model.KeyEnv
}

func message(reported *protocol.ServerError) string {
	if isRedirect(reported.Status) {
		return "redirect to " + reported.Header.Get("Location")
	}
	if raw := gjson.Get(reported.Body, "error.metadata.raw").Str; raw != "" { // OpenRouter's own message says only that a provider failed
		return gjson.Get(reported.Body, "error.message").Str + ": " + raw
	}
	return cmp.Or(gjson.Get(reported.Body, "error.message").Str, gjson.Get(reported.Body, "message").Str, reported.Body, http.StatusText(reported.Status))
}

// describe turns a server's message into one short printable line, with the key removed.
func (e *endpoint) describe(what, words string) string {
	fields := strings.FieldsFunc(protocol.ValidText(e.redact(words)), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%s from %s: %.400s", what, e.host(), strings.Join(fields, " "))
}

func (e *endpoint) host() string {
	if address, err := url.Parse(e.base); err == nil && address.Host != "" {
		return address.Host
	}
	return "the model server"
}

func retryAfter(header http.Header) time.Duration {
	const maxSeconds = 24 * 60 * 60
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, err := strconv.ParseFloat(value, 64)
	if milliseconds, msErr := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); msErr == nil {
		seconds, err = milliseconds/1000, nil
	}
	if err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
	}
	return 0
}
