package importers

import (
	"archive/zip"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWideInputIsRefusedBeforeItIsCutUp(t *testing.T) {
	const head, object = "task,arm,score,flags\n", `{"task":"t","arm":"a","score":1,"flags":`
	wide := "[" + strings.Repeat("0,", maxItems) + "0]"
	for want, text := range map[string]string{
		"t:3: the row has over 1000000 separators":      head + "t,a,1\n" + strings.Repeat(",", 2*maxItems),
		"t:2: the row has over 1000000 separators":      head + strings.Repeat(strings.Repeat(",", 1000)+"\"\n\"", 1100),
		"t:2: flags is over 1 MiB long":                 head + "t,a,1," + strings.Repeat("a;", maxCellBytes),
		"t:1: a list or an object in the JSON has over": object + wide + "}",
		"t:1: the JSON is nested over 1000 deep":        object + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}",
	} {
		_, err := readText(t, text)
		require.ErrorContains(t, err, want)
	}

	require.NoError(t, validJSON(strings.Replace(wide, "0,", "", 1)))
	trials, f := handed(t, "a.eval", zipped(t, zip.Deflate, "header.json", `{`+inspectHeader+`}`, "samples/1_epoch_1.json", `{"messages":`+wide+`}`))
	require.Empty(t, trials)
	require.ErrorContains(t, errors.Join(f.faults...), "has over 1000000 items")
}
