package agents

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAdaptersUseKnownPlaceholders(t *testing.T) {
	require.Equal(t, []string{"claude-code", "codex", "mini-swe-agent", "opencode", "pi"}, Names())
	for name, a := range adapters() {
		texts := slices.Concat(a.Args, a.SystemArgs, a.ContextArgs, slices.Collect(maps.Values(a.ContextEnv)),
			slices.Collect(maps.Values(a.Env)), slices.Collect(maps.Values(a.Files)))
		require.NoError(t, CheckPlaceholders(strings.Join(texts, "\n")), name)
	}
}

func TestProgramsAreToldTheModelsSizes(t *testing.T) {
	for _, c := range []struct {
		agent       string
		known, told Sizes
	}{
		{"pi", Sizes{}, Sizes{128000, 16384}},
		{"pi", Sizes{1000000, 128000}, Sizes{1000000, 128000}},
		{"pi", Sizes{500000, 500000}, Sizes{500000, 250000}},
		{"opencode", Sizes{}, Sizes{200000, 32000}},
		{"opencode", Sizes{Context: 32768}, Sizes{32768, 8192}},
		{"codex", Sizes{}, Sizes{}},
		{Command, Sizes{Context: 32768}, Sizes{Context: 32768}},
		{Command, Sizes{Output: 900}, Sizes{Output: 900}},
	} {
		adapter, _ := Named(c.agent)
		require.Equal(t, c.told, adapter.SizesFor(c.known), c)
		for name, text := range adapter.Files {
			if strings.HasSuffix(name, ".json") {
				filled := Values{Sizes: c.told}.FillFile(text)
				require.True(t, json.Valid([]byte(filled)), filled)
				require.Contains(t, filled, ": "+sizeText(c.told.Context)+",")
			}
		}
	}
}

func TestAnyPromptStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := Values{Prompt: rapid.String().Draw(t, "prompt") + "{{key}}", Key: "k"}
		require.Equal(t, "k="+values.Prompt, values.Fill("{{key}}={{prompt}}"))
		var read string
		require.NoError(t, json.Unmarshal([]byte(values.FillFile(`"{{prompt}}"`)), &read))
		require.Equal(t, values.Prompt, read)
	})
}

func TestInspectShowsTheLeastAndNoticesAnUpgrade(t *testing.T) {
	for _, c := range []struct {
		program, folder, root, upgraded string
		fixed                           []string
	}{
		{program: "bin/lone", root: "bin/lone", upgraded: "bin/lone"},
		{program: "bin/link", root: "lib/node_modules", upgraded: "lib/node_modules/@a/b/package.json"},
		{program: "venv/bin/mini", root: "venv", upgraded: "venv/lib/python3/site-packages/m-1.dist-info/METADATA", fixed: []string{"venv", "python"}},
		{program: "own/run", folder: "own", root: "own", upgraded: "own/helper.py"},
	} {
		t.Run(c.program, func(t *testing.T) {
			home, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			t.Setenv("HOME", home)
			at := func(name string) string { return filepath.Join(home, name) }
			for _, name := range []string{"bin/lone", "lib/node_modules/@a/b/dist/cli.js", "venv/bin/mini", "venv/pyvenv.cfg", "python/bin/python", "own/run", c.upgraded} {
				require.NoError(t, os.MkdirAll(filepath.Dir(at(name)), 0o755))
				require.NoError(t, os.WriteFile(at(name), []byte(`{"version": "1"}`), 0o755))
			}
			require.NoError(t, os.Symlink(at("lib/node_modules/@a/b/dist/cli.js"), at("bin/link")))
			require.NoError(t, os.Symlink(at("python/bin/python"), at("venv/bin/python")))
			if c.folder != "" {
				c.folder = at(c.folder)
			}
			for i, name := range c.fixed {
				c.fixed[i] = at(name)
			}

			before, err := Inspect(at(c.program), c.folder)
			require.NoError(t, err)
			require.Equal(t, at(c.root), before.Root)
			require.Equal(t, c.fixed, before.Fixed)
			require.NoError(t, os.WriteFile(at(c.upgraded), []byte(`{"version": "2"}`), 0o755))
			after, err := Inspect(at(c.program), c.folder)
			require.NoError(t, err)
			require.NotEqual(t, before.Build, after.Build)

			_, err = Inspect(at(c.program), home)
			require.ErrorContains(t, err, "holds your home")
		})
	}
}
