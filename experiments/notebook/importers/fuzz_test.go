package importers

import (
	"archive/zip"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// requireStorable holds for every trial that an importer gives.
func requireStorable(t *testing.T, got notebook.Trial) {
	t.Helper()
	require.True(t, got.Task != "" && got.Arm != "")
	require.Equal(t, got.Score == nil, got.Outcome == transcript.Invalid)
	require.True(t, got.Score == nil || *got.Score >= 0 && *got.Score <= 1)
	_, err := json.Marshal(got) // fails on NaN and infinity
	require.NoError(t, err)
}

func FuzzTable(f *testing.F) {
	f.Add(clean)
	f.Add("sep=;\nTask;Arm;Score;Cost (USD);calls_per_tool\n\"a\nb\";c;8,2%;$1.234,5;\"bash=3;read=1\"\n")
	f.Add(`[{"task":"t","arm":"a","score":null,"flags":["x"],"calls_per_tool":{"bash":1}},` + "\n" + `{"task":"t","arm":"b","score":true}]`)
	f.Fuzz(func(t *testing.T, text string) {
		source, err := readText(t, text)
		if err != nil {
			require.Regexp(t, `(?m)^ *t[: ]`, err.Error(), "the error names the file")
			return
		}
		for _, e := range source.Entries {
			requireStorable(t, e.Trial)
		}
	})
}

func FuzzResultFile(f *testing.F) {
	f.Add(lemansResult("id", `"reward": 1, "steps": [{"index": 1, "reward": 0.5}], "usage": {"cost_usd": NaN}`))
	f.Add(harborResult("id", `"finished_at": "2026-01-02T03:04:05", "verifier_result": {"rewards": {"reward": 1}}`))
	f.Add(trajectoryOf(`"subagent_trajectories": [{"steps": []}]`, "ls", "cat a"))
	f.Add(inspectLogOf(inspectWhole))
	f.Add(zipped(f, zip.Store, "header.json", `{`+inspectHeader+`}`, "samples/1_epoch_1.json", inspectWhole))
	f.Add(miniOne)
	f.Add(miniTwo)
	f.Fuzz(func(t *testing.T, content string) {
		trials, _ := handed(t, resultFile, content)
		for _, got := range trials {
			requireStorable(t, got.Trial)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add(testRewritten + "diff --git \"a/\\303\" \"b/\\303\"\nnew file mode 100644\nGIT binary patch\n")
	f.Fuzz(func(t *testing.T, patch string) {
		graded := ticket{patch: &patch}.detail(1).Graded
		require.Equal(t, strings.Count("\n"+patch, "\n"+patchStart), graded.Diff.Files)
	})
}
