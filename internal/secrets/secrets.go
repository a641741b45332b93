// Package secrets keeps the credentials that nightlab is given out of all that it stores or passes on.
//
// They come from the environment, so like it they belong to the whole process. The list only grows.
package secrets

import (
	"bytes"
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/nightlab-dev/nightlab/internal/netenv"
)

// usualVariables hold secrets whatever an experiment says.
var usualVariables = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY",
	"AZURE_OPENAI_API_KEY", "GEMINI_API_KEY", "DEEPSEEK_API_KEY", "XAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "TEMPORAL_API_KEY", "TEMPORAL_CODEC_AUTH",
}

// secret is a text to find, and the part of it to mask.
type secret struct {
	text       []byte
	start, end int
}

// between gives a secret that is masked only when it stands between before and after.
func between(before, value, after string) secret {
	return secret{text: []byte(before + value + after), start: len(before), end: len(before) + len(value)}
}

// anywhere gives a secret that is masked wherever it appears, with or without JSON's escaped slashes.
func anywhere(value string) []secret {
	return []secret{between("", value, ""), between("", strings.ReplaceAll(value, "/", `\/`), "")}
}

// list is the secrets that are known so far.
type list struct {
	mu        sync.RWMutex
	variables []string
	secrets   []secret // longest first, since one may hold another; replaced, never changed
}

var known = sync.OnceValue(fromEnvironment)

func fromEnvironment() *list {
	l := &list{}
	l.addVariables(usualVariables)
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); netenv.IsProxy(name) || netenv.IsMirror(name) {
			l.add(passwordsIn(value))
		}
	}
	return l
}

// AddVariables makes secrets of the values of environment variables, unless they are too simple to be keys.
func AddVariables(names ...string) { known().addVariables(names) }

func (l *list) addVariables(names []string) {
	for _, name := range names {
		l.mu.Lock()
		if !slices.Contains(l.variables, name) {
			l.variables = append(l.variables, name)
		}
		l.mu.Unlock()
		if value := strings.TrimSpace(os.Getenv(name)); looksLikeKey(value) {
			l.add(anywhere(value))
		}
	}
}

var (
	assignment  = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"'$]+)`)
	placeholder = regexp.MustCompile(`(?i)^\D*$|example|dummy|fake|test|your|12345`)
)

// AddEnvFile makes secrets of what the text of a .env file assigns to the variables that are known to hold them.
// Nothing shows that such a value is in use, so one that looks like a placeholder is left alone.
func AddEnvFile(text string) {
	l := known()
	l.mu.RLock()
	variables := l.variables
	l.mu.RUnlock()
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		name, value := match[1], match[2]
		if slices.Contains(variables, name) && looksLikeKey(value) && !placeholder.MatchString(value) {
			l.add(anywhere(value))
		}
	}
}

func (l *list) add(more []secret) {
	l.mu.Lock()
	defer l.mu.Unlock()
	secrets := slices.Concat(l.secrets, more)
	slices.SortFunc(secrets, func(a, b secret) int { return cmp.Or(len(b.text)-len(a.text), bytes.Compare(a.text, b.text)) })
	l.secrets = slices.CompactFunc(secrets, func(a, b secret) bool { return bytes.Equal(a.text, b.text) })
}

func all() []secret {
	l := known()
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.secrets
}

// looksLikeKey tells a real key from a stand-in such as "ollama" or "sk-no-key-required", which ordinary text may hold too.
// The more kinds of character a value has, the shorter it may be.
func looksLikeKey(value string) bool {
	const fewestDistinct = 8
	shortest := 20
	if has(value, unicode.IsDigit) {
		shortest = 16
		if has(value, unicode.IsUpper) && has(value, unicode.IsLower) {
			shortest = 12
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values([]byte(value))))
	return len(value) >= shortest && len(distinct) >= fewestDistinct
}

func has(text string, kind func(rune) bool) bool { return strings.ContainsFunc(text, kind) }
