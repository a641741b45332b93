package gateway

import (
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// credentials are a model's key and custom headers. They lie behind a function, where neither fmt nor a logger can reach them.
type credentials func() (key string, headers http.Header)

func readCredentials(model experiments.Model) (credentials, error) {
	key, err := readVariable(model.KeyEnv, "key", "remove key_env if the server needs no key")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, variable := range model.HeaderVariables() {
		if values[variable], err = readVariable(variable, "header", "remove the header"); err != nil {
			return nil, err
		}
	}
	headers := http.Header{}
	for name, value := range model.Headers {
		headers.Set(name, os.Expand(value, func(variable string) string { return values[variable] }))
	}
	return func() (string, http.Header) { return key, headers }, nil
}

// readVariable gives "" for no variable.
func readVariable(variable, holds, otherFix string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if variable != "" && value == "" {
		return "", fatalf("the model's %s variable %s is not set; export it, or %s", holds, variable, otherFix)
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return "", fatalf("the %s in %s holds a line break or another control character; export it again as one line", holds, variable)
	}
	secrets.AddVariables(variable)
	return value, nil
}

// A shorter key is a stand-in, such as "x" or "ollama", and may be part of any message.
const shortestEchoedKey = 8

// redact removes the key and the headers' variables from a server's complaint, even ones too simple to be masked elsewhere.
func (e *endpoint) redact(text string) string {
	for _, variable := range append(e.model.HeaderVariables(), e.model.KeyEnv) {
		if value := strings.TrimSpace(os.Getenv(variable)); len(value) >= shortestEchoedKey {
			escaped := strings.ReplaceAll(value, "/", `\/`) // as some JSON encoders write it
			text = strings.NewReplacer(value, "[key]", escaped, "[key]").Replace(text)
		}
	}
	return secrets.MaskText(text)
}
