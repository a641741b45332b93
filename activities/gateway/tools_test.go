package gateway

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAToolWithASchemaKeepsItAndRetypesOnlyText(t *testing.T) {
	const given = `{"type":"object","required":["ids"],"properties":{"ids":{"type":"array"},"note":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`
	tool := ToolWithSchema("find", "", []byte(given))
	require.JSONEq(t, given, string(tool.schema()))
	for written, want := range map[string]string{
		`{"ids": [1], "note": null}`:     `{"ids": [1], "note": null}`,
		`{"ids": "[1, 2]", "note": "7"}`: `{"ids": [1, 2], "note": "7"}`,
	} {
		arguments, _, problem := tool.repair(written)
		require.Empty(t, problem)
		require.JSONEq(t, want, arguments)
	}
	_, _, problem := tool.repair(`{}`)
	require.Equal(t, `the argument "ids" is missing`, problem)
	require.JSONEq(t, `{"type":"object","properties":{}}`, string(ToolWithSchema("ping", "", []byte(`{"type":"object"}`)).schema()))
}
