package notebook

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func FuzzTrialID(f *testing.F) {
	f.Add("night/a task/control/+01")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := parseTrialID(text)
		if err != nil {
			require.True(t, badinput.Is(err))
			return
		}
		again, err := parseTrialID(id.String())
		require.NoError(t, err)
		require.Equal(t, id, again)
	})
}
