package configfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	reference "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

type sample struct {
	Name     string          `yaml:"name"`
	Attempts int             `yaml:"attempts" min:"1" max:"10"`
	Cost     *float64        `yaml:"cost" above:"0"`
	Time     time.Duration   `yaml:"time" above:"0"`
	Fast     bool            `yaml:"fast"`
	Tags     []string        `yaml:"tags"`
	Tools    []string        `yaml:"tools" oneof:"bash read"`
	Parts    map[string]part `yaml:"parts"`
	Steps    []step          `yaml:"steps"`
	Prompt   struct {
		Text string `yaml:",short"`
		File string `yaml:"file"`
	} `yaml:"prompt"`
}

type part struct {
	ID  string `yaml:"id"`
	Rev string `yaml:"rev"`
}

type step struct {
	Run  string `yaml:"run,required"`
	Part part   `yaml:",inline"`
}

func decodeSample(t *testing.T, text string) (sample, *Doc) {
	t.Helper()
	s := sample{Attempts: 3}
	doc, err := Decode("f.yaml", []byte(text), &s)
	require.NoError(t, err, text)
	return s, doc
}

func TestScalarsStayAsTyped(t *testing.T) {
	s, _ := decodeSample(t, `
name: 010
time: 1h30m
tags: solo
prompt: hello
parts:
  no: {id: 3.10, rev: 1234567}
  null:
  1e3: {id: 0x1F, rev: 12e4567}
steps: [{run: true, id: .inf}, {run: 1_000, id: 2024-01-02}]
`)
	require.Equal(t, "010", s.Name)
	require.Equal(t, 3, s.Attempts)
	require.Nil(t, s.Cost)
	require.Equal(t, 90*time.Minute, s.Time)
	require.Equal(t, []string{"solo"}, s.Tags)
	require.Equal(t, "hello", s.Prompt.Text)
	require.Equal(t, map[string]part{"no": {"3.10", "1234567"}, "null": {}, "1e3": {"0x1F", "12e4567"}}, s.Parts)
	require.Equal(t, []step{{"true", part{ID: ".inf"}}, {"1_000", part{ID: "2024-01-02"}}}, s.Steps)
}

func TestColonsInsideBraces(t *testing.T) {
	s, _ := decodeSample(t, "parts: {a: {id: qwen3:8b, rev: http://127.0.0.1:8080/v1}}\ntags: [db:setup, a]")
	require.Equal(t, part{"qwen3:8b", "http://127.0.0.1:8080/v1"}, s.Parts["a"])
	require.Equal(t, []string{"db:setup", "a"}, s.Tags)
}

func TestTabsInsideValues(t *testing.T) {
	s, _ := decodeSample(t, "name: |-\n  cut -d'\t' a\tb\ntags:\n- 'a\tb'\t# comment\nprompt:\tc\t\n")
	require.Equal(t, "cut -d'\t' a\tb", s.Name)
	require.Equal(t, []string{"a\tb"}, s.Tags)
	require.Equal(t, "c", s.Prompt.Text)
}

func TestAliasesAndMerges(t *testing.T) {
	s, _ := decodeSample(t, "%YAML 1.2\n---\nparts:\n  a: &a {id: x, rev: y}\n  b: *a\n  c:\n    rev: z\n    <<: *a\n...\n")
	require.Equal(t, map[string]part{"a": {"x", "y"}, "b": {"x", "y"}, "c": {"x", "z"}}, s.Parts)
}

func aliasBomb() string {
	text := "tags:\n  a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("  a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"name: a\natempts: 2", `f.yaml:2: unknown key "atempts"; did you mean "attempts"?`},
		{"parts:\n  a:\n    revision: x", `:3: unknown key "revision"; the nearest is "rev" (valid: id, rev)`},
		{"prompt: {file: one, then two}", `:1: unknown key "then two"; inside braces a comma`},
		{"attempts: three", `:1: attempts cannot be "three"; write a whole number`},
		{"attempts: 2.5", `write a whole number`},
		{"attempts: 99999999999999999999", `write a whole number`},
		{"attempts: 0", `make it at least 1`},
		{"attempts: 11", `make it at most 10`},
		{"attempts: [1]", `attempts must be a single value, not a list`},
		{"attempts:\nname: a", `:1: attempts has no value`},
		{"cost: .nan", `write a plain number`},
		{"cost: NaN", `write a plain number`},
		{"cost: inf", `write a plain number`},
		{"cost: -1", `make it more than 0`},
		{"time: 90", `time cannot be "90"; add a unit, such as 90s or 90m`},
		{"time: 2 days", `write a duration`},
		{"time: -5m", `write a positive duration`},
		{"time: 0", `make it more than 0`},
		{"fast: maybe", `write true or false`},
		{"tools:\n- bash\n- reed", `:3: an item of tools cannot be "reed"; did you mean "read"?`},
		{"tags:\n- echo a: b", `:2: an item of tags must be text, not a mapping; put the whole value in single quotes`},
		{"parts: [a]", `parts must be a mapping, not a list`},
		{"steps: x", `steps must be a list`},
		{"steps:\n- run: a\n- id: b", `:3: an item of steps has no "run"`},
		{"- a", `:1: the file must be a mapping`},
		{"name: a\n\nname: b", `:3: the key "name" is already on line 1`},
		{"parts: {a: {}, 'a': {}}", `the key "a" is already`},
		{"parts:\n\ta: {}", `:2: this line is indented with a tab; use spaces`},
		{"name: a\n---\nname: b", `:2: a second document starts here`},
		{"name: a\n---\n---\nname: b", `a second document starts here`},
		{"", `:1: the file is empty`},
		{"# nothing\n---\n", `:1: the file is empty`},
		{"name: ! grep x y", `:1: a value cannot start with "!"`},
		{"name: cut -d'\t' a", `:1: there is a tab inside this value`},
		{"fast: true\nname:\u00a0a\ntags: b", `:2: there is a non-breaking space`},
		{"parts:\n\u00a0\u00a0a: {}", `:2: there is a non-breaking space`},
		{"name: >\n  a\n\n  b\n\n# c\nprompt: \"a\n\n  b\"\ntags:\n- a\n  b\n\n- 'c\n  d'\nfast: 3", `:16: fast cannot be`},
		{"name: \"a\tb c\"\nfast: true", `:1: there is a tab inside these double quotes`},
		{"name: *.go", `"*.go" names no anchor`},
		{"tags: &a [*a]", `"*a" names no anchor`},
		{"name: a\ntags: [a", `:2: this is not valid YAML`},
		{"name: a\nprompt: caf\xe9", `:2: this line is not UTF-8 text`},
		{"parts:\n  \"\\e[2J\": x", ":2: \uFFFD[2J must be a mapping"},
		{aliasBomb(), `aliases expand this to over 100000 values`},
		{"tags: " + strings.Repeat("[", 40_000), `nested over 32 deep`},
		{strings.Repeat("- ", 40_000), `nested over 32 deep`},
		{strings.Repeat("k: 1\n", 2000), `:1001: this mapping has over 1000 keys`},
		{strings.Repeat("k", 300) + ": 1", `too long for a key`},
		{strings.Repeat("- a\n", 30_000), `over 50000 keys`},
		{strings.Repeat("#", MaxTextBytes+1), `f.yaml: the file is over the limit of 1 MiB`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Decode("f.yaml", []byte(c.text), &sample{})
			require.ErrorContains(t, err, c.want)
			require.ErrorAs(t, err, new(*Error))
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: |\n  café\n\n  two\ntags: [a]\n"
	want, _ := decodeSample(t, clean)
	require.Equal(t, "café\n\ntwo\n", want.Name)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	saved := []string{crlf, "\uFEFF" + clean, "\uFEFF" + crlf}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		saved = append(saved, wide)
	}
	for _, text := range saved {
		got, _ := decodeSample(t, text)
		require.Equal(t, want, got)
	}
}

func TestLaterErrors(t *testing.T) {
	_, doc := decodeSample(t, "name: 'é && b'\nsteps:\n  - run: a\n  - id: b\n    run: |\n      one\n      two x\n")
	require.Equal(t, Position{3, 10}, doc.Position(At("steps").Index(0).Key("run")))
	require.Equal(t, 4, doc.Position(At("steps").Index(1).Key("absent")).Line)
	require.Equal(t, Position{1, 13}, doc.PositionIn(At("name"), 5))
	require.Equal(t, Position{7, 11}, doc.PositionIn(At("steps", "1", "run"), 8))
	require.True(t, doc.Has(At("name")))
	require.False(t, doc.Has(At("time")))

	cause := errors.New("too few")
	err := doc.Errorf(At("steps"), "%w; add one", cause)
	require.EqualError(t, err, "f.yaml:2: too few; add one")
	require.ErrorIs(t, err, cause)
}

func TestUnreadableFiles(t *testing.T) {
	_, err := Read(filepath.Join(t.TempDir(), "gone.yaml"), &sample{})
	require.ErrorContains(t, err, "gone.yaml: there is no such file")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Read(t.TempDir(), &sample{})
	require.ErrorContains(t, err, ": is a directory; name a file")
}

var pieces = []string{"a", "é", "1.0", " ", "  ", "\n", "\n  ", ": ", "- ", "#", " # ", "'", `"`, `\`, "[", "]", "{", "}", ", ", "&x ", "*x", "|", ">", "? ", "<<: ", "\t", "---", "%", "null", "tags"}

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range 1 + random.IntN(12) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestReadsWhatAnotherLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		want := "a" + randomText(random) + "z"
		text, err := reference.Marshal(map[string]any{"name": want, "tags": []string{want}})
		require.NoError(t, err)
		got, _ := decodeSample(t, string(text))
		require.Equal(t, want, got.Name, string(text))
		require.Equal(t, []string{want}, got.Tags, string(text))
	}
}

func TestAnyTextGivesAValueOrAnErrorWithALine(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		text := []string{"", "tags: ", "parts:\n  "}[random.IntN(3)] + randomText(random)
		require.NotPanics(t, func() {
			if _, err := Decode("f.yaml", []byte(text), &sample{}); err != nil {
				require.Regexp(t, `^f.yaml:\d+: `, err.Error())
			}
		}, "%q", text)
	}
}

func BenchmarkWidestFile(b *testing.B) {
	var text strings.Builder
	text.WriteString("parts:\n")
	for i := range maxKeys {
		fmt.Fprintf(&text, "  key%d: ~\n", i)
	}
	for b.Loop() {
		_, err := Decode("f.yaml", []byte(text.String()), &sample{})
		require.NoError(b, err)
	}
}
