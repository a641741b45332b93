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

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// FatalError is trouble that every trial would meet and only the user can mend.
type FatalError struct {
	Message string // the cause and the fix
}

func (e *FatalError) Error() string { return e.Message }

func fatalf(format string, args ...any) error {
	return &FatalError{Message: fmt.Sprintf(format, args...)}
}

// serverError is an error in a server's own words, which may hold the key.
type serverError struct {
	status  int
	header  http.Header
	body    string
	inReply bool // it came after a success status
}

func (e *serverError) Error() string { return fmt.Sprintf("error %d", e.status) }

// statusOf gives the status that an error named in mid-stream would have had before it.
var statusOf = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"overloaded_error":      statusOverloaded,
}

const statusOverloaded = 529 // Anthropic's

// errorInReply reads an error object that came in place of a reply, or in the middle of one.
func errorInReply(body gjson.Result) *serverError {
	status := int(body.Get("error.code").Int())
	if status < 400 || status > 599 {
		status = cmp.Or(statusOf[body.Get("error.code").Str], statusOf[body.Get("code").Str],
			statusOf[body.Get("error.type").Str], http.StatusInternalServerError)
	}
	return &serverError{status: status, body: body.Raw, inReply: true}
}

// failure is why a request gave no reply, and what follows from that.
type failure struct {
	cause      string             // safe to show and store
	outcome    transcript.Outcome // set if it ends the ticket
	fix        string             // set if it is fatal
	transient  bool
	throttled  bool
	unparsed   bool // the server could not parse its model's call
	mayBePaid  bool
	retryAfter time.Duration
	charge     transcript.Charge // if the server said what it used

	boundThinking, refusedSetting bool // as in providers.Meaning
}

func (f *failure) fatal() error { return fatalf("%s; %s", f.cause, f.fix) }

func (e *endpoint) classify(reported *serverError) *failure {
	status, meaning := reported.status, providers.MeaningOf(reported.body)
	f := &failure{cause: e.describe(reported.Error(), message(reported)), mayBePaid: reported.inReply}
	switch {
	case meaning == providers.UnparsedCall:
		f.unparsed = true
	case meaning == providers.NoMoney || status == http.StatusPaymentRequired && meaning != providers.Throttled:
		f.fix = "add credit or raise the account's quota, then run again"
	case meaning == providers.Throttled || status == http.StatusTooManyRequests || status == statusOverloaded:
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
	if advice, err := strconv.ParseBool(reported.header.Get("X-Should-Retry")); err == nil {
		f.transient = advice
	}
	f.retryAfter = retryAfter(reported.header)
	return f
}

func isRedirect(status int) bool { return status/100 == 3 }

func rejectsKey(reported *serverError) bool {
	return reported.status == http.StatusUnauthorized || reported.status == http.StatusForbidden || providers.MeaningOf(reported.body) == providers.BadKey
}

func (e *endpoint) keyFix() string {
	if e.model.KeyEnv == "" {
		return "set the model's key_env to the name of a variable that holds a key"
	}
	return "put a valid key in " + e.model.KeyEnv
}

func message(reported *serverError) string {
	if isRedirect(reported.status) {
		return "redirect to " + reported.header.Get("Location")
	}
	if raw := gjson.Get(reported.body, "error.metadata.raw").Str; raw != "" { // OpenRouter's own message says only that a provider failed
		return gjson.Get(reported.body, "error.message").Str + ": " + raw
	}
	return cmp.Or(gjson.Get(reported.body, "error.message").Str, gjson.Get(reported.body, "message").Str, reported.body, http.StatusText(reported.status))
}

// describe makes one short, printable line, free of the key, from a server's words.
func (e *endpoint) describe(what, words string) string {
	host := "the model server"
	if address, err := url.Parse(e.base); err == nil && address.Host != "" {
		host = address.Host
	}
	fields := strings.FieldsFunc(validText(e.key.redact(words)), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%s from %s: %.400s", what, host, strings.Join(fields, " "))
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
