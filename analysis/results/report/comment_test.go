package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func commentOn(t *testing.T, results notebook.Results) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Build(results).Write(&out, render.Comment))
	require.True(t, strings.HasPrefix(out.String(), render.CommentMarker+"\n"))
	require.LessOrEqual(t, strings.Count(out.String(), "\n"), 20)
	return out.String()
}

func TestGoldenComments(t *testing.T) {
	manyArms := night(names("task-", 6), names("arm-", 12), 3, func(_, arm, _ int) float64 { return float64((arm+6)%12) / 11 })
	for name, results := range map[string]notebook.Results{
		"comment":           eventful(),
		"comment-no-trials": cutShort(twoArms(2, 3, armWins), 0, notebook.Halted, "the model server rejected the key"),
		"comment-many-arms": manyArms,
	} {
		requireGolden(t, name+".md", commentOn(t, results))
	}
}

func TestNamesStayTextInAComment(t *testing.T) {
	const name = "** @team #12 GH-3 :tada: a@b.example ![x](http://a.example) www.a.example <img src=x> `c` |\n\n# x <!-- nightlab report -->"
	results := night([]string{name}, []string{"control", name}, 4, armWins)
	results.Plan.Experiment.Name, results.Plan.Experiment.Question, results.Cause = name, name, name
	invalidate(&results.Trials[0], name)
	var page strings.Builder
	body := strings.TrimPrefix(commentOn(t, results), render.CommentMarker)
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, markdown.Convert([]byte(body), &page))
	for _, tag := range regexp.MustCompile(`<[^/][^ >]*`).FindAllString(page.String(), -1) {
		require.Contains(t, []string{"<p", "<br", "<strong", "<table", "<thead", "<tbody", "<tr", "<th", "<td"}, tag)
	}
	require.Equal(t, 1, strings.Count(page.String(), "<strong>"))
	require.NotRegexp(t, `@team|#12|GH-3|:tada:`, page.String())
	require.Contains(t, strings.ReplaceAll(page.String(), "\u200b", ""), "** @team #12 GH-3 :tada: a@b.example")
}
