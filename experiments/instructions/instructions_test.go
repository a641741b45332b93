package instructions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// stored makes a link of each text that begins with "->".
func stored(t *testing.T, files map[string]string) (*filetree.Store, filetree.ID) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			require.NoError(t, os.Symlink(target, file))
		} else {
			require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	id, err := store.Import(t.Context(), filetree.Source{Dir: dir, All: true})
	require.NoError(t, err)
	return store, id
}

func TestScope(t *testing.T) {
	for name, want := range map[string]string{
		"AGENTS.md": ".", "a/b/CLAUDE.md": "a/b", ".claude/CLAUDE.md": ".", "a/.claude/rules/go/AGENTS.md": "a", ".claude/rules": ".",
		".github/copilot-instructions.md": ".", ".clinerules/a.md": ".",
		"docs/agents.md": "", "MY-AGENTS.md": "", "AGENTS.md/code": "", ".claude/settings.json": "", ".": "", "": "",
	} {
		require.Equal(t, want, Scope(name), name)
	}
}

func TestFindStaysOutOfIgnoredFolders(t *testing.T) {
	store, id := stored(t, map[string]string{"CLAUDE.local.md": "a", "deps/AGENTS.md": "b", "lib/CLAUDE.md": "->nowhere"})
	names, err := Find(store, id, func(name string, _ bool) bool { return name == "deps" || name == "CLAUDE.local.md" })
	require.NoError(t, err)
	require.Equal(t, []string{"CLAUDE.local.md", "lib/CLAUDE.md"}, names)
}

func TestReadFollowsLinks(t *testing.T) {
	texts, err := Read(stored(t, map[string]string{
		"CLAUDE.md": "->AGENTS.md", "AGENTS.md": "->docs/guide.md", "docs/guide.md": "guide", "lib/AGENTS.md": " \n",
		".claude/rules": "->../rules", "rules/go.md": "go", "rules/picture.png": "\x00",
	}))
	require.NoError(t, err)
	require.Equal(t, Texts{"AGENTS.md": "guide", "CLAUDE.md": "guide", ".claude/rules/go.md": "go"}, texts)
	for _, target := range []string{"gone", "AGENTS.md", "../guide", "/guide"} {
		_, err := Read(stored(t, map[string]string{"AGENTS.md": "->" + target, "guide": "guide"}))
		require.EqualError(t, err, "AGENTS.md is a link that leads to no file of the commit", target)
	}
}

func TestEachAgentGetsAFileThatItReads(t *testing.T) {
	texts := Texts{".claude/CLAUDE.md": "top", "a/AGENTS.md": "a", "b/AGENTS.md": "b", "b/CLAUDE.md": "@AGENTS.md", "c/.cursor/rules/x.mdc": "c"}
	for own, added := range map[string]Texts{"AGENTS.md": {"AGENTS.md": "top"}, "CLAUDE.md": {"a/CLAUDE.md": "a"}} {
		got := texts.For(own)
		for name, text := range texts {
			require.Equal(t, text, got[name])
			delete(got, name)
		}
		require.Equal(t, added, got)
	}
}

func TestThePromptHasWhatIsImported(t *testing.T) {
	texts := Texts{"AGENTS.md": "See @CLAUDE.md, @docs/a.md and me@b.md.\n", "CLAUDE.md": "@AGENTS.md\nRules."}
	require.Equal(t, []string{"CLAUDE.md", "docs/a.md"}, texts.Imports(Usual))
	require.Equal(t, "See @CLAUDE.md, @docs/a.md and me@b.md.\n\n@AGENTS.md\nRules.", texts.ForPrompt())
	require.Empty(t, Texts(nil).ForPrompt())
}

func TestOnlyFilesWithAPlaceAreGiven(t *testing.T) {
	texts := Texts{"AGENTS.md": "1", "lib/.claude/rules/a.md": "2", "later/AGENTS.md": "3", ".claude/CLAUDE.md": "4", "link/AGENTS.md": "5", ".clinerules": "6"}
	kept, err := texts.Within(stored(t, map[string]string{"lib/code": "", ".claude": "->lib", "link": "->lib", ".clinerules/a.md": ""}))
	require.NoError(t, err)
	require.Equal(t, []string{"AGENTS.md", "lib/.claude/rules/a.md"}, kept.Paths())
}
