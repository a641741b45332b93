package gateway

import (
	"os"
	"strings"
	"unicode"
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
	return func() string { return key }, nil
}

func noKey() string { return "" }

// redact removes the key from text that a server wrote.
func (s secret) redact(text string) string {
	key := s()
	if key == "" {
		return text
	}
	escaped := strings.ReplaceAll(key, "/", `\/`) // as some JSON encoders write it
	return strings.NewReplacer(key, "[key]", escaped, "[key]").Replace(text)
}
