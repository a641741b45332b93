package fairness

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// needsOf takes the file's earlier text as the starting files.
func needsOf(t *testing.T, solution File, test string) []Need {
	t.Helper()
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	start, err := store.ImportFile("start", []byte(solution.Before), false)
	require.NoError(t, err)
	needs, err := Read([]File{solution}, []File{{Path: "test_" + solution.Path, After: test}}).Needs(store, start)
	require.NoError(t, err)
	return needs
}

func TestNeeds(t *testing.T) {
	name := func(text string) Need { return Need{Kind: Name, Text: text} }
	private := func(text string) Need { return Need{Kind: Name, Text: text, Private: true} }
	for title, c := range map[string]struct {
		solution File
		test     string
		want     []Need
	}{
		"a function, and not the library's that both call": {
			File{"a.go", "package a\n", "package a\nfunc Unique(all []string) bool {\n\tseen := slices.Compact(all)\n}\n"},
			"seen := slices.Compact(x)\nUnique(seen)", []Need{name("Unique")},
		},
		"a field, a method and a private helper": {
			File{"a.go", "type A struct {\n}\n", "type A struct {\n\tLimit int\n}\nfunc (a *A) SetLimit(n int) {}\nfunc clamp() {}\n"},
			"a.SetLimit(1)\nclamp(a.Limit)", []Need{name("Limit"), name("SetLimit"), private("clamp")},
		},
		"a field that is a function": {File{"a.go", "type A struct {\n}\n", "type A struct {\n\tfn func()\n}\n"}, "func() { func() {}() }", nil},
		"a private class":            {File{"a.py", "x = 1\n", "x = 1\nclass _Writer:\n    pass\n"}, "a._Writer()", []Need{private("_Writer")}},
		"a private name that the starting files have by chance": {
			File{"a.go", "// We parse nothing.\n", "// We parse nothing.\nfunc parse() {}\n"}, "parse()", []Need{{Kind: Name, Text: "parse", Private: true, common: true}},
		},
		"a parameter on a line of its own": {
			File{"a.py", "def f(\n    a,\n):\n    pass\n", "def f(\n    a,\n    strictly=False,\n):\n    pass\n"}, "f(1, strictly=True)", []Need{name("strictly")},
		},
		"an option that is only read": {File{"a.js", "function f(o) {\n}\n", "function f(o) {\n  return o.loosely\n}\n"}, "f({ loosely: true })", []Need{name("loosely")}},
		"a new module":                {File{"coupons.rb", "", "X = 1\n"}, "require 'coupons'", []Need{name("coupons")}},
		"a variant":                   {File{"a.rs", "pub enum Op {\n}\n", "pub enum Op {\n    Wildcard,\n}\n"}, "Op::Wildcard", []Need{name("Wildcard")}},
		"another error than before": {
			File{"a.py", "ValueError\ndef f():\n    raise TypeError()\n", "ValueError\ndef f():\n    raise ValueError()\n"},
			"with raises(ValueError):", []Need{{Kind: ErrorType, Text: "ValueError"}},
		},
		"a message with placeholders": {
			File{"a.go", "func f() {\n}\n", "func f() {\n\tErrorf(\"duplicate argument %q\", a)\n}\n"},
			"want := `duplicate argument \"x\"`", []Need{{Kind: Text, Text: "duplicate argument", Whole: "duplicate argument %q"}},
		},
		"a name in a comment, or one that was there": {File{"a.py", "# later\n", "def later():\n    pass\ndef fresh():\n    pass\n"}, "later()  # fresh", nil},
		"an import that both add":                    {File{"a.go", "import (\n)\n", "import (\n\t\"os/exec\"\n)\n"}, "import (\n\t\"os/exec\"\n)", nil},
	} {
		require.ElementsMatch(t, c.want, needsOf(t, c.solution, c.test), title)
	}
}

func TestSignaturesHaveNoBodyOrValue(t *testing.T) {
	for text, want := range map[string]string{
		"a.ts:export function join(\n  base: string,\n  opts?: { strict?: boolean },\n): string {\n": "export function join(base: string, opts?: { strict?: boolean }): string",
		"a.ts:export const join = (a: string) => a + secret\n":                                       "export const join = (a: string)",
		"a.go:var join = secret()\n": "var join",
		"a.go:func (p *Path) join(parts ...string) (string, error) { return secret }\n": "func (p *Path) join(parts ...string) (string, error)",
		"a.py:async def join(self, a=\"(\") -> str:  # secret\n":                        `async def join(self, a="(") -> str`,
		"a.rs:pub fn join<'a>(a: &'a str) -> &'a str {\n":                               "pub fn join<'a>(a: &'a str) -> &'a str",
		"a.rb:def join(a) = secret\n":                                                   "def join(a)",
	} {
		file, code, _ := strings.Cut(text, ":")
		found := declarations(file, linesOf(file, code))
		require.Equal(t, []string{"join: " + want}, lists.Map(found, func(d Declaration) string { return d.Name + ": " + d.Signature }))
	}
}

var copying = Read(
	[]File{{"a.go", "func Complete(args []string) {\n\ttrimmedArgs := args[1:]\n}\n", "func Complete(args []string) {\n\ttrimmedArgs := slices.Clone(args[1:])\n}\n"}},
	[]File{{Path: "a_test.go", After: "// trimmedArgs\nComplete(os.Args)"}},
)

func TestPassagesThatGiveTheFixAwayAreDropped(t *testing.T) {
	for text, want := range map[string]string{
		"`Complete` changes os.Args. Copy trimmedArgs first. It must not.":      "`Complete` changes os.Args. It must not.",
		"Keep the arguments\n\n```go\ntrimmedArgs:=slices.Clone(args[1:])\n```": "Keep the arguments",
		"Two things:\n- call `slices.Clone`\n- keep the order":                  "Two things:\n- keep the order",
	} {
		require.Equal(t, want, copying.WithoutFix(text))
	}
}

func TestATicketHoldsTheSolutionOnlyByItsLogic(t *testing.T) {
	require.Equal(t, []string{"trimmedArgs := slices.Clone(args[1:])"}, copying.HeldBy("Write\n  trimmedArgs  :=  slices.Clone(args[1:])"))
	require.Empty(t, copying.HeldBy("Mend func Complete(args []string), and its trimmedArgs."))
}

func TestAnyTextIsReadWithoutLosingALine(t *testing.T) {
	pieces := strings.Split("def f(|)|:|class A|func (a) |{|}| = |\"|'|`|\"\"\"|#|//|/*|*/|\\|\n|\n    |\r\n|é|_x|@d|=>|const (", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text strings.Builder
		for range random.IntN(25) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		for _, name := range []string{"a.py", "a.go", "a.ts"} {
			require.Len(t, linesOf(name, text.String()), strings.Count(text.String(), "\n")+1, "%q", text.String())
			file := File{Path: name, After: text.String()}
			require.NotPanics(t, func() {
				change := Read([]File{file}, []File{file})
				_, _, _ = change.Interface(), change.names(), change.WithoutFix(file.After)
			}, "%s %q", name, text.String())
		}
	}
}

func TestTestsOfAPrivateFunctionsNewSignatureAreTied(t *testing.T) {
	change := Read(
		[]File{{"a.py", "def _open(a):\n    pass\ndef _same():\n    pass\n", "def _open(a, color):\n    pass\ndef _same():\n    pass\n"}},
		[]File{{Path: "test_a.py", After: "def test_mocks(\n    patch,\n):\n    patch('_open')\n\ndef test_plain():\n    _same()\n"}},
	)
	require.Equal(t, []string{"test_mocks[1]"}, change.TiedToInternals([]string{"test_mocks[1]", "test_plain"}))
}

func TestTitlesAreThoseOfTheNewCases(t *testing.T) {
	change := Read(nil, []File{
		{"a_test.go", "func TestOld(t *testing.T) {\n}\n", "func TestOld(t *testing.T) {\n\t{desc: \"stops after the flag\"},\n\t{name: \"a flag\"},\n}\nfunc TestNew() {}\nfunc helper() {}\n"},
		{Path: "a.test.js", After: "it('keeps the port a number', () => {\n  parse('not a test title')\n})\n"},
	})
	require.Equal(t, []string{"stops after the flag", "TestNew", "keeps the port a number"}, change.Titles())
}
