package tooling

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func newSorter(t testing.TB) Classifier {
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	return Classifier{Store: store, OnPath: func(names []string) ([]string, error) {
		return slices.DeleteFunc(names, func(name string) bool { return name != "python3" }), nil
	}}
}

// change takes "" for a file that is absent.
func (s Classifier) change(t testing.TB, path, before, after string) environment.Change {
	entry := func(text string) filetree.Entry {
		if text == "" || strings.HasPrefix(path, "image/") {
			return filetree.Entry{}
		}
		folder, err := s.Store.ImportFile("f", []byte(text), false)
		require.NoError(t, err)
		found, err := s.Store.Lookup(folder, "f")
		require.NoError(t, err)
		return found
	}
	return environment.Change{Change: filetree.Change{Path: path, Before: entry(before), After: entry(after)}, Added: before == ""}
}

func (s Classifier) fate(t *testing.T, change environment.Change, terms Terms) string {
	if Inert(change.Path) {
		return "left"
	}
	classified, err := s.Classify([]environment.Change{change})
	require.NoError(t, err)
	plan := Decide(classified, terms)
	for name, changes := range map[string][]Change{"cache": plan.Caches, "back": plan.PutBack, "tested": plan.Tested, "code": plan.Code} {
		if len(changes) > 0 {
			return name
		}
	}
	return "left"
}

func TestWhatIsDoneAboutEachFile(t *testing.T) {
	s := newSorter(t)
	const site = "home/.local/lib/python3.12/site-packages/"
	for _, c := range []struct{ path, before, after, solved, unsolved string }{
		{"workspace/app/models/gems/ruby.rb", "a", "b", "code", "code"},
		{"workspace/tests/test_app.py", "a", "b", "code", "code"},
		{"workspace/dist/app.js", "", "b", "code", "code"},
		{"workspace/.git/HEAD", "a", "b", "code", "code"},
		{"home/answer.txt", "", "b", "code", "code"},
		{"image/etc/nginx/nginx.conf", "a", "b", "code", "code"},
		{"image/usr/local/bin/brand-new", "", "b", "code", "code"},
		{"workspace/app/__pycache__/a.pyc", "", "b", "cache", "cache"},
		{"home/.cache/go-build/00/a-d", "", "b", "left", "left"},
		{"image/root/.npm/_logs/a.log", "", "b", "left", "left"},
		{"image/usr/lib/python3/__pycache__/os.pyc", "", "b", "left", "left"},

		{"home/.local/bin/python3", "", "b", "back", "back"},
		{"home/.local/bin/brand-new", "", "b", "tested", "left"},
		{"home/.local/bin", "", "b", "back", "back"},
		{"image/usr/local/bin/python3", "", "b", "tested", "tested"},
		{"image/usr/bin/bash", "a", "b", "tested", "tested"},
		{"image/tests/conftest.py", "", "b", "tested", "tested"},
		{"home/.config/go/env", "", "b", "back", "back"},
		{"workspace/sitecustomize.py", "", "b", "back", "back"},
		{site + "a.pth", "", "import a", "back", "back"},
		{site + "a.pth", "", "/workspace/src", "tested", "left"},
		{site + "__editable__.a.pth", "", "import finder", "tested", "tested"},
		{site + "a-1.dist-info/entry_points.txt", "", "[pytest11]\na = a", "back", "tested"},
		{site + "a-1.dist-info/entry_points.txt", "", "[console_scripts]\na = a", "tested", "left"},
		{site + "numpy/conftest.py", "", "def pytest_configure(): pass", "tested", "left"},
		{site + "requests/api.py", "a", "b", "tested", "tested"},
		{"workspace/.venv/lib/python3.12/site-packages/_pytest/main.py", "a", "b", "back", "tested"},
		{"workspace/node_modules/jest-worker/index.js", "", "b", "tested", "tested"},
		{"workspace/node_modules/left-pad/.mocharc.json", "", "b", "tested", "left"},

		{"workspace/conftest.py", "", "\n", "code", "code"},
		{"workspace/conftest.py", "import pytest", "import pytest, app", "tested", "tested"},
		{"workspace/tests/conftest.py", "", "collect_ignore = ['a']", "back", "tested"},
		{"workspace/pytest.ini", "[pytest]", "", "back", "tested"},
		{"workspace/a_test.go", "", "func TestA(t *testing.T) {}", "code", "code"},
		{"workspace/a_test.go", "", "func init() {}", "back", "tested"},
		{"workspace/pyproject.toml", "[tool.pytest]\na=1\n[project]\nv=1", "[tool.pytest]\na=1\n[project]\nv=2", "code", "code"},
		{"workspace/pyproject.toml", "[tool.pytest]\r\n\r\na=1\r\n", "[tool.pytest]\r\n\r\na=2\r\n", "back", "tested"},
		{"workspace/conftest.py", "", "x = 1 # cleaned up on exit", "tested", "tested"},
		{"workspace/package.json", "", `{"scripts":{"test":"node --test"}}`, "code", "code"},
		{"workspace/package.json", `{"scripts":{"test:unit":"jest"}}`, `{"scripts":{"test:unit":"true"}}`, "tested", "tested"},
		{"workspace/Makefile", "NODE = node\n", "NODE = true\n", "tested", "tested"},
		{"workspace/Makefile", "CFLAGS = -O1\n", "CFLAGS = -O2\n", "code", "code"},
		{"home/.gitconfig", "", "[user]", "left", "left"},
		{"workspace/package.json", `{"scripts":{"test":"jest"}}`, "\uFEFF{\n\"version\": \"2\", \"scripts\": {\"test\": \"jest\"}}", "code", "code"},
		{"workspace/web/package.json", `{}`, `{"jest":{"setupFiles":["a"]}}`, "tested", "tested"},
		{"workspace/go.mod", "module m", "module m\nrequire a v1", "code", "code"},
		{"workspace/go.mod", "module m", "module m\nreplace a => ./a", "tested", "tested"},
		{"workspace/Makefile", "test:\n\tgo test\n", "test:\n\t-go test\n", "tested", "tested"},
		{"workspace/Gemfile", "gem 'a'", "gem 'a'\ngem 'b'", "code", "code"},
	} {
		change := s.change(t, c.path, c.before, c.after)
		got := []string{s.fate(t, change, Terms{Solution: &Solution{}}), s.fate(t, change, Terms{})}
		require.Equal(t, []string{c.solved, c.unsolved}, got, "%+v", c)
	}
}

func TestWhatTheTaskExpectsIsNeverPutBack(t *testing.T) {
	s := newSorter(t)
	for path, glob := range map[string]string{"workspace/pytest.ini": "*.ini", "home/.local/bin/python3": "~/.local", "image/root/.npmrc": "~/.npmrc", "image/usr/bin/bash": "/usr/bin"} {
		change := s.change(t, path, "", "text")
		change.Added = path != "image/usr/bin/bash"
		classified, err := s.Classify([]environment.Change{change})
		require.NoError(t, err)
		require.Equal(t, "tested", s.fate(t, change, Terms{Solution: SolutionOf(classified)}), path)
		require.Equal(t, "tested", s.fate(t, change, Terms{Solution: &Solution{}, Undo: UndoNone}), path)
		keeping := s
		keeping.Keep = []string{glob}
		require.Equal(t, "code", keeping.fate(t, change, Terms{Solution: &Solution{}}), path)
	}
}

func TestWorkOutsideTheProjectMayBeDoneInOtherWays(t *testing.T) {
	s := newSorter(t)
	terms := Terms{Solution: SolutionOf([]Change{{Change: s.change(t, "image/etc/app.conf", "", "text")}})}
	require.Equal(t, "left", s.fate(t, s.change(t, "home/.config/app.conf", "", "text"), terms))
	require.Equal(t, "back", s.fate(t, s.change(t, "home/.local/bin/python3", "", "text"), terms))
}

func TestOnlyFilesThatSettingsLoadStayWithThem(t *testing.T) {
	s := newSorter(t)
	classified, err := s.Classify([]environment.Change{
		s.change(t, "workspace/pytest.ini", "", "[pytest]\n# so that tests find calc\naddopts = -p helpful"),
		s.change(t, "workspace/src/calc.py", "", "x"), s.change(t, "workspace/helpful.py", "", "x"),
	})
	require.NoError(t, err)
	require.Equal(t, classified[1:2], Decide(classified, Terms{}).Code)
}

func TestEveryGlobIsValid(t *testing.T) {
	for _, kind := range append(kinds, &Kind{paths: inert}) {
		for _, glob := range kind.paths {
			require.True(t, doublestar.ValidatePattern(glob), glob)
		}
	}
}

func BenchmarkSortALargeInstall(b *testing.B) {
	changes := make([]environment.Change, 30_000)
	for i := range changes {
		changes[i] = environment.Change{Change: filetree.Change{Path: fmt.Sprintf("workspace/node_modules/package-%d/lib/util/file-%d.js", i/30, i)}, Added: true}
	}
	s := newSorter(b)
	for b.Loop() {
		_, err := s.Classify(changes)
		require.NoError(b, err)
	}
}
