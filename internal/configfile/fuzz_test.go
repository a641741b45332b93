package configfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzDecode(f *testing.F) {
	f.Add("name: a\nattempts: 2\ntime: 1h\ntags: [a, 'b', \"c\\n\"]\nprompt: |\n  text\n")
	f.Add("---\nparts:\n  a: &a {id: x}\n  b: {<<: *a, rev: y} # note\nsteps:\n- run: >-\n    folded\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		var raw json.RawMessage
		if _, err := Decode("f.yaml", []byte(text), &raw); err == nil {
			require.True(t, json.Valid(raw))
			var fromWindows json.RawMessage
			if _, err := Decode("f.yaml", []byte(strings.ReplaceAll(text, "\n", "\r\n")), &fromWindows); !strings.ContainsAny(text, "\r\x00") && utf8.ValidString(text) {
				require.NoError(t, err)
				require.Equal(t, raw, fromWindows)
			}
		}
		if doc, err := Decode("f.yaml", []byte(text), &sample{}); err != nil {
			require.Regexp(t, `^f.yaml:[1-9]\d*: `, err.Error())
		} else {
			require.Positive(t, doc.PositionIn(At("prompt"), len(text)/2).Line)
		}
	})
}

// Generated experiment files are written with JSON's quoting.
func FuzzQuotedTextReadsBack(f *testing.F) {
	f.Add("a: \"b\" #c\\\n\t<é😀>")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		got, _ := decodeSample(t, fmt.Sprintf("name: %s\ntags: [%[1]s, last]\n", quoted))
		require.Equal(t, []string{text, text, "last"}, append([]string{got.Name}, got.Tags...))
	})
}
