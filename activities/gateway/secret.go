package gateway

import (
	"os"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// secret is a key. It lies behind a function, where neither fmt nor a logger can reach it.
type secret func() string

func readKey(variable string) (secret, error) {
	key := strings.TrimSpace(os.Getenv(variable))
	if variable != "" && key == "" {
		return nil, fatalf("the model's key variable %s is not set; export it, or remove key_env if the server needs no key", variable)
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, fatalf("the key in %s holds a line break or another control character; export it again as one line", variable)
	}
	secrets.AddVariables(variable)
	return func() string { return key }, nil
}

func noKey() string { return "" }

// A shorter key is a stand-in, such as "x" or "ollama", and may be part of any message.
const shortestEchoedKey = 8

// redact removes the key from a server's complaint, even one too simple to be masked elsewhere.
func (s secret) redact(text string) string {
	key := s()
	if len(key) < shortestEchoedKey {
		return secrets.MaskText(text)
	}
	escaped := strings.ReplaceAll(key, "/", `\/`) // as some JSON encoders write it
	return secrets.MaskText(strings.NewReplacer(key, "[key]", escaped, "[key]").Replace(text))
}
