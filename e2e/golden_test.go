package e2e

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var update = flag.Bool("update", false, "rewrite the parts of the golden files that the tests reach")

// goldenFiles is locked while one is read or rewritten, since parallel subtests share a file.
var goldenFiles sync.Mutex

// golden compares text with one part of testdata/golden/TEST.txt, where each part begins with a line
// "-- label --". Subtests share their parent's file. -update rewrites parts, but never removes one.
func (p *project) golden(label, text string) {
	p.t.Helper()
	require.NotEmpty(p.t, strings.TrimSpace(text), label)
	got := strings.TrimSuffix(p.normalise(text), "\n") + "\n"
	test, _, _ := strings.Cut(p.t.Name(), "/")
	path := filepath.Join("testdata", "golden", test+".txt")

	goldenFiles.Lock()
	defer goldenFiles.Unlock()
	stored, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(p.t, err)
	}
	header := "-- " + label + " --\n"
	before, want, _ := strings.Cut(string(stored), header)
	var after string
	if next := partHeader.FindStringIndex(want); next != nil {
		want, after = want[:next[0]], want[next[0]:]
	}
	if *update {
		require.NoError(p.t, os.WriteFile(path, []byte(before+header+got+after), 0o644))
		return
	}
	require.Equal(p.t, want, got, "part %q of %s; if the change is meant, run the test with -update", label, path)
}

var partHeader = regexp.MustCompile(`(?m)^-- .+ --$`)

// varying lists what differs between runs or hosts in any output, and what replaces it.
var varying = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(127\.0\.0\.\d+):\d{4,5}`), "$1:{{port}}"},
	{regexp.MustCompile(`\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d[\d:.]*( ?(Z|UTC))?)?`), "{{date}}"},
	{regexp.MustCompile(`\b[0-9a-f]{7,}\b`), "{{digest}}"},
	// `show`'s line of what a trial used. Other durations stay, since they come from the test's own files.
	{regexp.MustCompile(`, time \d[^,]*(, cost [^,]+, tokens in) \d+`), ", time {{time}}$1 {{tokens}}"},
}

func (p *project) normalise(text string) string {
	text = strings.NewReplacer(p.dir, "{{project}}", p.gates, "{{gates}}").Replace(text)
	for _, one := range varying {
		text = one.pattern.ReplaceAllString(text, one.replacement)
	}
	return text
}

// failure is the error that the command ended with, without the progress lines before it.
func (o output) failure() string {
	start := strings.LastIndex("\n"+o.stderr, "\nnightlab: ")
	if start < 0 {
		return ""
	}
	return o.stderr[start:]
}

var warningLines = regexp.MustCompile(`(?m)^warning: .*\n( .*\n)*`)

// warnings are the command's warnings, sorted.
func (o output) warnings() string {
	return strings.Join(slices.Sorted(slices.Values(warningLines.FindAllString(o.stderr, -1))), "")
}

var textTable = regexp.MustCompile(`(?m)^.+\n-{10,}\n(.+\n)+\n?`)

// withoutTables leaves a report's sentences. Its tables hold times.
func withoutTables(report string) string { return textTable.ReplaceAllString(report, "") }

// paragraphsWith keeps the paragraphs that hold one of the words, for an output whose other parts vary.
func paragraphsWith(text string, words ...string) string {
	return strings.Join(lists.Filter(strings.Split(text, "\n\n"), func(paragraph string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(paragraph, word) })
	}), "\n\n")
}
