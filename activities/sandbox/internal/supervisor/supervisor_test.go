package supervisor

import (
	"bytes"
	"go/build"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportsStayLow(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	require.Subset(t, []string{"errors", "io", "io/fs", "os", "path", "runtime", "slices", "strconv", "sync", "syscall", "time", "unsafe"}, pkg.Imports,
		"another import can make every sandbox wait for the whole program to initialise")
}

func TestMessagesSurviveTheWire(t *testing.T) {
	messages := []Message{{Op: Run, ID: 70_000, Fields: []string{"", "a\x00b", "語"}}, {Op: Done, ID: 1, Number: 137}}
	wire := bytes.NewBuffer(append(messages[0].Encode(), messages[1].Encode()...))
	for _, want := range messages {
		got, err := ReadMessage(wire)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
