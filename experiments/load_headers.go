package experiments

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

var (
	headerName     = regexp.MustCompile("^[A-Za-z0-9!#%&'*+.^_`|~-]+$")
	headerValue    = regexp.MustCompile(`^[ -~]*$`)
	headerVariable = regexp.MustCompile(`\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

	// ownHeaders describe the connection or the body, which are the gateway's.
	ownHeaders = []string{
		"accept", "accept-encoding", "connection", "content-encoding", "content-length", "content-type",
		"expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
	}
)

// applyHeaders adds to the inherited headers, name by name. An empty value removes one.
func (f *File) applyHeaders(draft *modelDraft, written map[string]string) error {
	if len(written) == 0 {
		return nil
	}
	draft.headersAt = draft.at.Key("headers")
	headers, seen := map[string]string{}, foldedNames{}
	maps.Copy(headers, draft.Headers)
	for _, name := range f.doc.Keys(draft.headersAt) {
		value := strings.TrimSpace(written[name])
		if err := checkHeader(name, value); err != nil {
			return f.doc.Errorf(draft.headersAt.Key(name), "%w", err)
		}
		if earlier, clash := seen.add(name); clash {
			return f.doc.Errorf(draft.headersAt.Key(name), "%s and %s are the same header; remove one", earlier, name)
		}
		headers[strings.ToLower(name)] = value
	}
	maps.DeleteFunc(headers, func(_, value string) bool { return value == "" })
	draft.Headers = headers
	secrets.AddVariables(draft.HeaderVariables()...) // before the arm's skills and files are stored
	return nil
}

// checkHeader never repeats the value, which may be a secret.
func checkHeader(name, value string) error {
	literal := headerVariable.ReplaceAllString(value, " ")
	switch {
	case !headerName.MatchString(name) || looksLikeKey(name):
		return errors.New("this cannot name a header; write headers like {anthropic-beta: NAME, x-team: $MY_TEAM}")
	case slices.Contains(ownHeaders, strings.ToLower(name)):
		return fmt.Errorf("nightlab sets the header %s itself; remove it", name)
	case !headerValue.MatchString(value):
		return fmt.Errorf("the header %s has a line break or another character that cannot be sent; keep it to one line of ASCII", name)
	case strings.Contains(literal, "$"):
		return fmt.Errorf("the header %s has a $ that names no variable; write $NAME or ${NAME}, and put a value with a $ of its own in a variable", name)
	case looksLikeKey(value) || value != "" && literal == value && credentialField.MatchString(name):
		return fmt.Errorf(`the header %s seems to hold a secret, and would be stored with the results; export the secret as MY_SECRET and write $MY_SECRET in its place`, name)
	}
	return nil
}
