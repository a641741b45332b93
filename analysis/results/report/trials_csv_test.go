package report

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestEveryMeasureReadsBackFromCSV(t *testing.T) {
	trial := notebook.Trial{ID: "night/quiz/control/1", Task: "quiz", Arm: "control", Attempt: 1, Outcome: transcript.Finished, Score: new(1.0)}
	for i, m := range transcript.Stored {
		switch m.Unit {
		case transcript.UnitCountsByName:
			m.SetCounts(&trial.Measures, map[string]int{"a": i, "b": 1})
		case transcript.UnitCount:
			m.Set(&trial.Measures, float64(100+i))
		case transcript.UnitBool:
			m.Set(&trial.Measures, 1)
		default:
			m.Set(&trial.Measures, float64(i)/128)
		}
	}
	var export bytes.Buffer
	require.NoError(t, WriteExport(&export, []*notebook.Trial{&trial}, map[string]string{"quiz": "games"}, "control"))
	for _, table := range []string{export.String(), writtenTrials(t, []notebook.Trial{trial}, render.CSV)} {
		path := filepath.Join(t.TempDir(), "trials.csv")
		require.NoError(t, os.WriteFile(path, []byte(table), 0o600))
		source, err := importers.Read(path)
		require.NoError(t, err)
		require.Equal(t, trial.Measures, source.Entries[0].Measures)
	}
	requireGolden(t, "export.csv", export.String())
}
