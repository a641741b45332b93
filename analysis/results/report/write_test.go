package report

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")

	longDecimal = regexp.MustCompile(`\d+\.\d{7,}`)
)

func requireGolden(t *testing.T, name, got string) {
	t.Helper()
	// The last digits differ between processors.
	got = longDecimal.ReplaceAllStringFunc(got, func(decimal string) string {
		x, err := strconv.ParseFloat(decimal, 64)
		require.NoError(t, err)
		return strconv.FormatFloat(x, 'g', 6, 64)
	})
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "if the change is meant, run go test with -update")
}

func TestGoldenFormats(t *testing.T) {
	for format, extension := range map[render.Format]string{render.Terminal: ".txt", render.Markdown: ".md", render.JSON: ".json", render.CSV: ".csv"} {
		requireGolden(t, "eventful"+extension, written(t, eventful(), format))
		requireGolden(t, "trials"+extension, writtenTrials(t, eventful().Trials[3:6], format))
	}
}

func TestGoldenStates(t *testing.T) {
	scripted := twoArms(1, 3, armWins)
	scripted.Spent = nil
	for i := range scripted.Trials {
		scripted.Trials[i].Scripted, scripted.Trials[i].Cost = true, nil
	}
	for name, results := range map[string]notebook.Results{
		"scripted":      scripted,
		"no-trials":     cutShort(twoArms(2, 3, armWins), 0, notebook.Running, ""),
		"single-arm":    night(names("task-", 2), []string{"solo"}, 2, func(task, _, _ int) float64 { return float64(task) }),
		"halted":        cutShort(eventful(), 7, notebook.Halted, "the model server rejected the key"),
		"out-of-budget": cutShort(twoArms(4, 5, armWins), 17, notebook.OutOfBudget, "the experiment's cost limit was reached"),
	} {
		requireGolden(t, name+".txt", written(t, results, render.Terminal))
	}
}

func TestLongNamesFitThePage(t *testing.T) {
	for _, prefix := range []string{"a", strings.Repeat("long-name", 4), strings.Repeat("日本語", 20), strings.Repeat("two words ", 15)} {
		results := night(names(prefix, 3), names(prefix, 13), 2, armWins)
		invalidate(&results.Trials[0], strings.Repeat("a long story ", 100))
		ids := map[string]bool{}
		listing := writtenTrials(t, results.Trials, render.Terminal)
		for _, trial := range results.Trials {
			require.Contains(t, listing, trial.ID)
			ids[trial.ID] = true
		}
		for _, line := range strings.Split(written(t, results, render.Terminal)+listing, "\n") {
			require.True(t, twwidth.Width(line) <= render.PageWidth || ids[line], line)
		}
	}
}

func TestManyTasksShowThoseThatDiffer(t *testing.T) {
	text := written(t, twoArms(150, 1, func(task, arm, _ int) float64 { return float64(task / 149 * arm) }), render.Terminal)
	require.Regexp(t, `-\ntask-149 `, text)
	require.Contains(t, text, "the 100 of 150 tasks")
}

func TestNamesStayText(t *testing.T) {
	const name = "=1+1|<b>\x1b[2J\u202e\n# x"
	results := night([]string{name}, []string{"control", name}, 2, armWins)
	results.Plan.Experiment.Name, results.Plan.Experiment.Question, results.Cause = name, name, name
	invalidate(&results.Trials[0], name)
	for _, format := range []render.Format{render.Terminal, render.Markdown, render.CSV} {
		for _, text := range []string{written(t, results, format), writtenTrials(t, results.Trials, format)} {
			require.NotRegexp(t, "[\x1b\u202e]|\n# x", text)
			switch format {
			case render.Markdown:
				require.NotRegexp(t, `1\||<b>`, text)
			case render.CSV:
				records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
				require.NoError(t, err)
				require.Contains(t, records[len(records)/2+len(records)%2], `'=1+1|<b>\x1b[2J\u202e\n# x`)
			}
		}
	}
}

func TestTrialsAsJSON(t *testing.T) {
	require.Equal(t, "[]\n", writtenTrials(t, nil, render.JSON))
	trials := twoArms(1, 1, armWins).Trials
	var got []notebook.Trial
	require.NoError(t, json.Unmarshal([]byte(writtenTrials(t, trials, render.JSON)), &got))
	for i := range trials {
		trials[i].Flags, trials[i].RulesFired = []string{}, []string{}
	}
	require.Equal(t, trials, got)
}

func TestParseFormat(t *testing.T) {
	for _, format := range formats {
		got, err := render.ParseFormat(string(format))
		require.NoError(t, err)
		require.Equal(t, format, got)
	}
	_, err := render.ParseFormat("yaml")
	require.EqualError(t, err, `unknown format "yaml": use table, markdown, json or csv`)
}

func TestWriteErrorsAreReturned(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	for _, format := range formats {
		require.ErrorIs(t, Build(eventful()).Write(writer, format), io.ErrClosedPipe)
		require.ErrorIs(t, WriteTrials(writer, notebook.Results{}, format), io.ErrClosedPipe)
	}
}
