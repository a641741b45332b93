package instructions

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestSectionsAreCutAtTheHighestRepeatedHeading(t *testing.T) {
	for markdown, want := range map[string][]string{
		"# Title\n## A\n### Deep\n### Deeper\n## B\n":                {"a", "b"},
		"# A\n## One\n## Two\n# B\n":                                 {"a", "b"},
		"## A\n## B\n# Appendix\n":                                   {"a", "b", "appendix"},
		"A\n===\ntext\n\nB\n===\n":                                   {"a", "b"},
		"## Build\n```sh\n## a comment\n```\n## Test\n> ## quoted\n": {"build", "test"},
		"---\nglobs: x\n---\n## A\n## B\n":                           {"a", "b"},
		"## Tests\n## tests!\n## Control\n## ???\n## Größe & `Form`": {"tests", "tests-2", "control-2", "section", "größe-form"},
		"# Only a title\ntext\n":                                     nil,
	} {
		_, sections := Sections(markdown, "control")
		require.Equal(t, strings.Join(want, " "), strings.Join(lists.Map(sections, func(s Section) string { return s.Name }), " "), markdown)
	}
}

func TestSectionsLoseNoText(t *testing.T) {
	lines := []string{"# A", "## B", "## C", "### D", "##", "text", "", "```", "---", "===", "- item", "    ## indented", "<div>"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		markdown := "Opening.\n\n" + strings.Join(lists.Map(make([]string, r.IntN(12)), func(string) string { return lines[r.IntN(len(lines))] }), "\n")
		opening, sections := Sections(markdown)
		require.Equal(t, markdown, opening+strings.Join(lists.Map(sections, func(s Section) string { return s.Text }), ""))
	}
}
