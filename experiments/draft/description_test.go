package draft

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func describe(t *testing.T, start files, message string, changed files) Description {
	t.Helper()
	r := newRepository(t, start)
	r.commit(message, changed)
	description, err := r.task("HEAD").describeAlone(t.Context())
	require.NoError(t, err)
	return description
}

func TestATicketGivesTheInterfaceAndNotTheFix(t *testing.T) {
	description := describe(t, files{"cart.py": "class Cart:\n    pass\n", "CHANGES.md": "# Changes\n"},
		"Add coupons (#12)\n\nFixes #9\n\nA coupon lowers the total. We store it in `_rate_left`.\n\nSigned-off-by: A <a@b>", files{
			"CHANGES.md": "# Changes\n\n## Version 2\n\n- Coupons cannot be negative, as they were made\n  by {pr}`3`. {pr}`12`\n",
			"cart.py": `class Cart:
    def apply(self, percent: int) -> None:
        """Take a share off the total."""
        if percent < 0:
            raise ValueError(f"no such coupon: {percent}")
        self._rate_left = 100 - percent
`,
			"test_cart.py": "def test_it():\n    with raises(ValueError, match='no such coupon'):\n        Cart().apply(-1)\n",
		})
	require.Empty(t, description.WhyThin())
	require.Equal(t, `Add coupons

A coupon lowers the total.

- Coupons cannot be negative, as they were made.

In cart.py, within `+"`class Cart`"+`, provide:
    def apply(self, percent: int) -> None
        Take a share off the total.

Use these error types:
    ValueError

Use this text exactly:
    no such coupon: {percent}

These cases will be tested too:
- test_it`, description.Ticket())
}

func TestThinTickets(t *testing.T) {
	for message, thin := range map[string]bool{
		"fix": true, "fix(total): oops": true, "Refactor the handling of totals": true, "chore: tidy the totals up": true,
		"fix: read `opts.strict` with optional chaining": true, "fix(total): accept a missing argument": false,
		"fix: skip a flaky test of totals": true,
	} {
		description := describe(t, files{"a.js": "function total(opts) {\n}\n"}, message,
			files{"a.js": "function total(opts) {\n  return opts?.strict\n}\n", "a.test.js": "total()\n"})
		require.Equal(t, thin, description.WhyThin() != "", message)
	}
}

func TestOneFailingCaseOfSeveralStaysHidden(t *testing.T) {
	for failing, want := range map[int]int{0: 0, 1: 1, 2: 1, 5: 4, 9: 6} {
		var description Description
		for n := range failing {
			description.Failures = append(description.Failures, Failure{Title: "a test", Message: strconv.Itoa(n)})
		}
		require.Len(t, description.examples(), want)
	}
}

func TestAShortMessageGetsTheDocumentationAndACase(t *testing.T) {
	description := describe(t, files{"a.js": "\n"}, "feat: add a parser of names", files{
		"a.js": "export function parse(text) {\n}\n", "README.md": "### parse\n\nSplits a name at its last dot.\n",
		"a.test.js": "const cases = [\n  {\n    input: 'archive.tar.gz',\n    out: parse.parts('archive.tar', 'gz'),\n  },\n  { input: 'other.txt' },\n]\n",
	})
	description.Failures = []Failure{{Title: "parse > archive.tar.gz"}}
	require.Equal(t, `feat: add a parser of names

The documentation is to say:

Splits a name at its last dot.

In a.js, provide:
    export function parse(text)

For example, these cases fail today:
- parse > archive.tar.gz
    input: 'archive.tar.gz',
    out: parse.parts('archive.tar', 'gz'),`, description.Ticket())
}
