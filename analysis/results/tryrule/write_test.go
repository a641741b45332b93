package tryrule

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
)

func TestARuleTriedOnNothingIsNotSaidToHaveStayedQuiet(t *testing.T) {
	result := &Result{When: "calls > 5", Saving: noSaving()}
	result.Unknown = 16
	var out strings.Builder
	require.NoError(t, result.Write(&out, render.Markdown))
	require.Contains(t, out.String(), "could not be tried on any trial")
	require.Contains(t, out.String(), "16 trials")
	require.NotContains(t, out.String(), "would have fired")
}
