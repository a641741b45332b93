package retrieval

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func split(t require.TestingT, name, text string) []Passage {
	c := corpus{uses: map[string]int{}}
	require.NoError(t, c.add(0, name, []byte(text)))
	return c.passages
}

var samples = map[string]struct {
	text string
	want []string
}{
	"a.md": {
		"---\ntitle: x\n---\nintro\n# One #\n```sh\n# no heading\n```\nTwo\n---\ntext\n# Empty\n",
		[]string{"a.md: intro", "One: ```sh\n# no heading\n```", "One > Two: text"},
	},
	"a.txt":  {"Title\n=====\n\nwords\n", []string{"Title: words"}},
	"a.rdoc": {"= A\none\n== B\ntwo", []string{"A: one", "A > B: two"}},
	"a.html": {
		"<title>t</title><nav><h1>Menu</h1></nav><h1>A <code>b</code><a>¶</a></h1><p>x &amp;\n y<script>z</script></p><h2>C</h2><pre>a\n  b</pre>",
		[]string{"A b: x & y", "A b > C: a\n  b"},
	},
	"a.rb": {
		"# frozen_string_literal: true\n\nmodule M\n  # About.\n  # == Use\n  # How.\n  class C\n    def bare\n    end\n\n    # Saves.\n    def self.save!(x)\n    end\n  end\nend\n",
		[]string{"M > C: class C\nAbout.", "M > C > Use: How.", "M > C > save!: def self.save!(x)\nSaves."},
	},
	"a.go": {
		"//go:build x\n\n// Package p is.\npackage p\n\n// Get gets.\nfunc (c *Client[T]) Get() {\n}\n\ntype T struct {\n\t// N counts.\n\tN int\n}\n",
		[]string{"p: package p\nPackage p is.", "Client.Get: func (c *Client[T]) Get() {\nGet gets.", "T: type T struct {\nN counts."},
	},
	"a.py": {
		"'''Top.'''\nX = \"\"\"\ndef no():\n\"\"\"\nclass C:\n    \"\"\"A class.\"\"\"\n    def f(\n        self,\n    ):\n        \"\"\"Does.\n\n        More.\n        \"\"\"\n",
		[]string{"a.py: Top.", "C: class C:\nA class.", "C > f: def f(\nDoes.\n\nMore."},
	},
	"a.js": {
		"/** A class. */\nexport class C {\n  /**\n   * Runs.\n   */\n  @bound\n  async run(x) {\n    // Why.\n    if (x) {\n    }\n  }\n}\n// Adds.\nconst add = () => 1\n",
		[]string{"C: export class C {\nA class.", "C > run: async run(x) {\nRuns.\n\nWhy.", "add: const add = () => 1\nAdds."},
	},
}

func TestSplitting(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			passages := split(t, name, sample.text)
			var got []string
			for _, p := range passages {
				got = append(got, p.Title()+": "+p.Text)
			}
			require.Equal(t, sample.want, got)

			crlf := strings.ReplaceAll(sample.text, "\n", "\r\n")
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
			require.NoError(t, err)
			require.Equal(t, passages, split(t, name, "\ufeff"+crlf))
			require.Equal(t, passages, split(t, name, wide))
		})
	}
}

func TestAnyTextGivesBoundedPassagesWithTheirOwnIDs(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		"\n", "\n", " ", "\t", "#", "# a", "===", "---", "== b", "```", `"""`, "/*", "*/", "//", "def f", "func F", "<h1>", "</h2>", "<pre>", "\xff", "word",
		strings.Repeat("é", 700),
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(fragment, 10, 60).Draw(t, "text"), "")
		requireBoundedPassages(t, text)
	})
}

func FuzzSplit(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) { requireBoundedPassages(t, text) })
}

// requireBoundedPassages reads the text as every kind of file.
func requireBoundedPassages(t require.TestingT, text string) {
	for name := range samples {
		seen := map[string]bool{}
		for _, p := range split(t, name, text) {
			require.LessOrEqual(t, len(p.Text), MaxPassageBytes)
			require.True(t, utf8.ValidString(p.Text+p.Title()) && p.Matches(p.ID) && !seen[p.ID], p.ID)
			seen[p.ID] = true
		}
	}
}

func TestAFileWithTooManyLinesIsNotSplit(t *testing.T) {
	require.ErrorContains(t, new(corpus).add(0, "a.md", []byte(strings.Repeat("# a\n", maxFileLines+1))), "over 1000000 lines")
}
