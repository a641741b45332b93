package preflight

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFindingWithNoLineNamesOnlyItsFile(t *testing.T) {
	require.Equal(t, "task.toml: wrong", Finding{File: "task.toml", Message: "wrong"}.Brief())
	require.Equal(t, "task.yaml:3: wrong", Finding{File: "task.yaml", Line: 3, Message: "wrong"}.Brief())
}
