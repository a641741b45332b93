package configfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func readTOML(t require.TestingT, dir, text string) Value {
	path := filepath.Join(dir, "f.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	top, err := ReadTOML(path)
	require.NoError(t, err)
	return top
}

func TestEveryTOMLKeyIsFoundOnItsLine(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []Position
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			form := rapid.SampledFrom([]string{"[steps.agent]\n%s = 1\n", "agent.%s = 1\n", "agent = { %s = 1 }\n"}).Draw(t, "form")
			text += "[[steps]]\n" + strings.Repeat("# user = 2\n", rapid.IntRange(0, 2).Draw(t, "comments"))
			opening, _, _ := strings.Cut(form, "%s")
			before := text + opening
			want = append(want, Position{1 + strings.Count(before, "\n"), len(before) - strings.LastIndex(before, "\n")})
			text += fmt.Sprintf(form, "user")
		}
		top := readTOML(t, dir, text)
		for i, at := range want {
			require.Equal(t, at, top.Get("steps", strconv.Itoa(i), "agent", "user").at)
		}
	})
}
