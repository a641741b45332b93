package digest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type sample struct {
	Text  string        `json:"text,omitempty"`
	Count int           `json:"count,omitempty"`
	Wait  time.Duration `json:"wait_ns,omitempty"`
	Words []string      `json:"words,omitempty"`
	Inner *sample       `json:"inner,omitempty"`
	Items []sample      `json:"items,omitempty"`
}

func TestDifferences(t *testing.T) {
	before := sample{Count: 1, Wait: time.Minute, Words: []string{"a && b"}, Items: []sample{{Text: "a"}}}
	after := sample{Wait: time.Hour, Words: []string{"a", "b"}, Inner: &sample{Text: "\x1b\n"}, Items: []sample{{Text: "b"}, {}}}
	require.Empty(t, Differences(before, before))
	require.Equal(t, []string{
		`count: 1 -> (unset)`,
		`inner.text: (unset) -> "\x1b\n"`,
		`items[1].text: "a" -> "b"`,
		`items[2]: added`,
		`wait: 1m0s -> 1h0m0s`,
		`words: ["a && b"] -> ["a" "b"]`,
	}, Differences(before, after))
	require.Contains(t, Differences(after, before), `items[2]: removed`)
}

func TestDifferencesShowWhereLongTextsPart(t *testing.T) {
	padding := strings.Repeat("é", 500)
	show := func(middle string) string {
		return `..."` + strings.Repeat("é", 15) + middle + strings.Repeat("é", 42) + `"...`
	}
	require.Equal(t, []string{"text: " + show("old") + " -> " + show("new")},
		Differences(sample{Text: padding + "old" + padding}, sample{Text: padding + "new" + padding}))
}
