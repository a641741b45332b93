package importers

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func readText(t *testing.T, text string) (Source, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("t", []byte(text), 0o600))
	return Read("t")
}

func entriesOf(t *testing.T, text string) []entry {
	source, err := readText(t, text)
	require.NoError(t, err)
	for i := range source.Entries {
		source.Entries[i].Origin = ""
	}
	return source.Entries
}

const clean = "task,arm,attempt,score,cost_usd,seconds,passed\ncafé,a,1,0.082,1200.5,1.234,true\ncafé,b,2,,,,\n"

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := []entry{
		{Trial: notebook.Trial{
			Task: "café", Arm: "a", Attempt: 1, Outcome: transcript.Finished, Score: new(0.082), Passed: new(true),
			Measures: transcript.Measures{Cost: new(1200.5), Seconds: new(1.234)},
		}},
		{Trial: notebook.Trial{Task: "café", Arm: "b", Attempt: 2, Outcome: transcript.Invalid, Cause: "the imported row has no score"}},
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	first := `{"task":"café","arm":"a","attempt":1.0,"score":8.2e-2,"cost_usd":"1200.5","seconds":1.234,"passed":true}`
	second := `{"Task":"cafe\u0301","arm":"b","attempt":2,"score":null}`
	for name, text := range map[string]string{
		"clean":          clean,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16 tabs":    wide,
		"title and gaps": "[draft] \"March\" results,,\n\n" + clean + ",,,\n\n",
		"joined":         strings.Replace(clean, "true\n", "true\ntask,arm,attempt,score,cost_usd,seconds,passed\n", 1),
		"semicolons":     "sep=;\ntask;arm;attempt;score;cost_usd;seconds;passed\ncafé;a;1;0,082;1.200,50 $;1,234;TRUE\ncafé;b;2;;;;\n",
		"formatted":      " Task ,ARM,Attempt,Score,Cost (USD),Seconds,Passed\ncafé, a,１,8.2%,\"$1,200.50\",1.234,Yes\ncafé,b,2,N/A,-\n",
		"JSON Lines":     first + "\n\n" + second,
		"JSON array":     "[\n" + first + ",\n" + second + "\n]\n",
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, want, entriesOf(t, text)) })
	}
}

func TestBadFilesAreRefusedWithTheLineAndTheCause(t *testing.T) {
	const head = "task,arm,score\n"
	cases := map[string]string{
		"":                                       "t is empty",
		"name,arm,reward\nx,a,1":                 "t:1: no column is named task or score",
		"task,arm,score,Score\n":                 `t:1: both "score" and "Score"`,
		"// note\n[\n {\n  \"task\": 1}]":        "t:1: this line is not JSON, and later ones are",
		head + "x,a,0,5":                         "t:2: the row has 4 cells",
		head + "x,a,1\nx,a":                      "t:3: the row ends after 2",
		head + "\"x,a,1\nx,a,1":                  "t:2: a quotation mark",
		head + ",a,1":                            "t:2: the row lacks its task",
		head + "caf\xe9,a,1":                     "save the file as UTF-8",
		head + strings.Repeat("x,a,2\n", 25):     "and 15 more",
		head + strings.Repeat("x", 1001) + ",a,": "over 1000 bytes",
		"task;arm;score;seconds\nx;a;1;1.234":    `t:2: seconds "1.234" may have a decimal mark or a thousands separator`,
		"task,arm,score,cost_usd\nx,a,1,-2":      `t:2: cost_usd "-2" is not from 0`,
		"task,arm,score,attempt\nx,a,1,1.5":      "is not a whole number",
		"task,arm,score,passed\nx,a,1,0.5":       "is neither true nor false",

		`{"task":"x","arm":"a","score":1}` + "\n" + `{"task":"x","arm":"a","score":NaN}`: "t:2: this is not JSON",
		`{"task":"x","arm":"a","reward":1}`:                                              "no column is named score",
		`{"task":"x","arm":"a","score":[1]}`:                                             "score holds a list",
		`{"task":"x","arm":"a","score":1,"score":0}`:                                     "gives score twice",
		`[{"task":"x","arm":"a","score":1}`:                                              "cut short",
		`{"task":` + strings.Repeat("[", 100_000):                                        "max depth",
		"# note\n" + `{"task":"x","arm":"a","score":1}`:                                  "t:1: this line is not JSON",
	}
	for _, score := range []string{"NaN", "inf", "7", "-1", "101%", "0x1p-1", "1e999", "#DIV/0!"} {
		cases["title\n"+head+"x,a,1\n\nx,a,"+score] = fmt.Sprintf("t:5: score %q is not a number from 0 to 1", score)
	}
	for text, want := range cases {
		_, err := readText(t, text)
		require.ErrorContains(t, err, want)
	}
	_, err := Read(filepath.Join(t.TempDir(), "absent.csv"))
	require.ErrorContains(t, err, "no such file")
}

func TestWhatIsLeftOutOrLooksWrongIsNamed(t *testing.T) {
	source, err := readText(t, "task,arm,score,model,outcome\nfix,a,1,m,solved\nFix.,a,0,m,time limit\n")
	require.NoError(t, err)
	require.Len(t, source.Notes, 2)
	require.Equal(t, "ignored columns: model, outcome (words not nightlab's)", source.Notes[0])
	require.Contains(t, source.Notes[1], `t:3: "fix" and "Fix." count as two tasks`)
	require.Equal(t, transcript.TimeLimit, source.Entries[1].Outcome)
	require.True(t, source.Entries[0].Unpaired)
}

func TestAnyFigureReadsBackInEitherNotation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, decimal := range []string{".", ","} {
		text, want := "task;arm;score;seconds\n", make([]float64, 500)
		for i := range want {
			want[i] = float64(random.IntN(10_000_000)) / 1000
			text += "t;a;1;" + strings.Replace(strconv.FormatFloat(want[i], 'f', -1, 64), ".", decimal, 1) + "\n"
		}
		for i, got := range entriesOf(t, text) {
			require.Equal(t, want[i], *got.Seconds)
		}
	}
}
