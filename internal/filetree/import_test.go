package filetree

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const repository = `git init -q -b main; mkdir -p src task/checks .nightlab
echo one > src/a; echo x > src.sh; chmod +x src.sh; ln -s /absent link; echo 'src/a export-ignore' > .gitattributes
head -c 2000000 /dev/zero > big; echo secret > task/checks/test; echo lab > .nightlab/db
git add .; git commit -qm one; git tag v1; echo KEY > .env
`

func TestRepositoryGivesTrackedFilesOnly(t *testing.T) {
	store, dir := newStore(t), folderFrom(t, repository)
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(dir, alias))
	exclude := []string{alias + "/task/checks"}
	t.Setenv("GIT_DIR", t.TempDir())

	clean := mustImport(t, store, Source{Dir: dir, Exclude: exclude})
	require.Equal(t, []string{".gitattributes", "big", "link", "src/a", "src.sh"}, filesOf(t, store, clean))
	require.Equal(t, clean, mustImport(t, store, Source{Git: alias, Exclude: exclude}))

	sh(t, dir, "echo two > src/a; git rm -rq task; git commit -qam two; echo three > src/a; rm big")
	for want, source := range map[string]Source{"two\n": {Git: dir}, "three\n": {Dir: dir}} {
		text, err := store.ReadFile(mustImport(t, store, source), "src/a")
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
	require.Equal(t, clean, mustImport(t, store, Source{Git: "file://" + dir, Rev: "v1", Exclude: exclude}))
}

func TestRemoteRepository(t *testing.T) {
	store, dir := newStore(t), folderFrom(t, repository+"echo two > src/a; git commit -qam two")
	server := httptest.NewServer(&cgi.Handler{
		Path: strings.TrimSpace(sh(t, dir, "git --exec-path")) + "/git-http-backend",
		Env:  []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	defer server.Close()
	for _, rev := range []string{"", "v1", "main~1", strings.TrimSpace(sh(t, dir, "git rev-parse v1"))} {
		require.Equal(t, mustImport(t, store, Source{Git: dir, Rev: rev}), mustImport(t, store, Source{Git: server.URL + "/.git", Rev: rev}))
	}
	_, err := store.Import(t.Context(), Source{Git: server.URL + "/absent"})
	require.ErrorContains(t, err, "check its address")
}

func TestSubmodules(t *testing.T) {
	store, inner := newStore(t), folderFrom(t, "git init -q; echo x > a; git add .; git commit -qm a")
	dir := folderFrom(t, "git init -q; git -c protocol.file.allow=always submodule add -q "+inner+" lib; git commit -qm a; touch lib/untracked")
	clone := folderFrom(t, "git clone -q "+dir+" .")
	for _, source := range []Source{{Dir: dir}, {Git: dir}} {
		require.Equal(t, []string{".gitmodules", "lib/a"}, filesOf(t, store, mustImport(t, store, source)))
	}
	for _, source := range []Source{{Dir: clone}, {Git: clone}} {
		_, err := store.Import(t.Context(), source)
		require.ErrorContains(t, err, "git submodule update --init")
	}
}

func TestPlainFolder(t *testing.T) {
	store := newStore(t)
	dir := folderFrom(t, `mkdir -p a/.git a/.nightlab empty hidden; touch a/.git/HEAD a/.nightlab/x a/keep.o a/b.o .env hidden/x
printf '\xef\xbb\xbf.env\r\n*.o \r\n' > .gitignore; echo '!keep.o' > a/.gitignore; mkfifo pipe; ln -s hidden checks`)
	source := Source{Dir: dir, Exclude: []string{dir + "/checks"}}
	id := mustImport(t, store, source)
	require.Equal(t, []string{".gitignore", "a/.gitignore", "a/keep.o"}, filesOf(t, store, id))
	_, err := store.Sub(id, "empty")
	require.NoError(t, err)
	source.All = true
	require.Equal(t, []string{".env", ".gitignore", "a/.gitignore", "a/b.o", "a/keep.o"}, filesOf(t, store, mustImport(t, store, source)))
}

func TestImportDependsOnContentAloneAndWritesOnce(t *testing.T) {
	store, dir := newStore(t), folderFrom(t, "mkdir d; echo x > d/a; head -c 2000000 /dev/zero > big")
	id := mustImport(t, store, Source{Dir: dir})
	sh(t, dir, "chmod 600 d/a; chmod 700 d; touch -t 200102030405 d d/a")
	for _, folder := range []string{store.objects, store.tmp} {
		require.NoError(t, os.Chtimes(folder, Epoch, Epoch))
	}
	require.Equal(t, id, mustImport(t, store, Source{Dir: dir}))

	out := t.TempDir()
	require.NoError(t, store.Extract(id, out))
	for _, path := range []string{store.objects, store.tmp, out + "/d", out + "/d/a"} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, Epoch, info.ModTime().UTC(), path)
	}
}

func TestImportErrorsSayTheFix(t *testing.T) {
	store, dir := newStore(t), folderFrom(t, repository)
	for want, source := range map[string]Source{
		`unknown rev "nope"`:      {Git: dir, Rev: "nope"},
		`unknown rev "--all"`:     {Git: dir, Rev: "--all"},
		"is not a git repository": {Git: dir + "/src"},
		"correct the path":        {Dir: dir + "/absent"},
		"name a folder":           {Dir: dir + "/big"},
		"not both":                {Dir: dir, Git: dir},
		"set git too":             {Dir: dir, Rev: "v1"},
		"must stay hidden":        {Dir: dir + "/task/checks", Exclude: []string{dir + "/task/checks"}},
	} {
		_, err := store.Import(t.Context(), source)
		require.ErrorContains(t, err, want)
	}
	_, err := store.Import(t.Context(), Source{Dir: dir + "/absent"})
	require.ErrorIs(t, err, fs.ErrNotExist)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, source := range []Source{{Dir: dir + "/src"}, {Git: dir}} {
		_, err = store.Import(ctx, source)
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestIgnoreAgreesWithGit(t *testing.T) {
	store, gitDir := newStore(t), folderFrom(t, "git init -q --bare")
	dir := folderFrom(t, `for d in . a b a/a a/b a/b/a; do mkdir -p $d; touch $d/x.o $d/y $d/{c\} $d/.z; done`)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	part := func() string {
		return pick("a", "b", "*", "**", "*.o", "?", "[!a]", "[x-y]*", "y", "{c}", `\y`, "[", "#")
	}
	for range 150 {
		var rules string
		for _, file := range []string{".gitignore", "a/.gitignore"} {
			var text string
			for range random.IntN(4) {
				text += pick("", "", "!") + pick("", "", "/") + part() + pick("", "", "/"+part(), "/"+part()+"/"+part()) + pick("", "", "/", " ") + "\n"
			}
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
			rules += fmt.Sprintf("%s: %q\n", file, text)
		}
		want := strings.Fields(sh(t, dir, "git --git-dir="+gitDir+" --work-tree=. ls-files -o --exclude-per-directory=.gitignore"))
		require.ElementsMatch(t, want, filesOf(t, store, mustImport(t, store, Source{Dir: dir})), rules)
	}
}
