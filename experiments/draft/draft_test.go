package draft

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type files map[string]string

type repository struct {
	*testing.T
	dir string
}

func newRepository(t *testing.T, first files) repository {
	r := repository{t, t.TempDir()}
	r.sh("git init -q -b main")
	r.commit("Start", first)
	return r
}

func (r repository) sh(script string, env ...string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = r.dir
	cmd.Env = append(slices.Clone(env), "PATH="+os.Getenv("PATH"), "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@b", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@b")
	out, err := cmd.CombinedOutput()
	require.NoError(r, err, string(out))
	return strings.TrimSpace(string(out))
}

func (r repository) commit(message string, changed files) {
	for name, text := range changed {
		require.NoError(r, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755))
		require.NoError(r, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644))
	}
	r.sh(`git add -A && git commit -q -m "$MESSAGE"`, "MESSAGE="+message)
}

func (r repository) open() Repository {
	opened, err := RepositoryAround(r.dir)
	require.NoError(r, err)
	return opened
}

func (r repository) draftInto(rev, dir string) (Draft, error) {
	c, err := r.open().Commit(r.Context(), rev)
	if err != nil {
		return Draft{}, err
	}
	return FromCommit(r.Context(), c, dir)
}

// task drafts some commits, oldest first.
func (r repository) task(revs ...string) *Task {
	r.Helper()
	task, err := New(r.Context(), Alike, lists.Map(revs, func(rev string) *Commit {
		c, err := r.open().Commit(r.Context(), rev)
		require.NoError(r, err)
		return c
	})...)
	require.NoError(r, err)
	return task
}

func (r repository) draft() (Draft, *tasks.File) {
	r.Helper()
	drafted, err := r.draftInto("HEAD", r.TempDir())
	require.NoError(r, err)
	file, err := tasks.Read(filepath.Dir(drafted.TaskFile))
	require.NoError(r, err)
	return drafted, file
}

func TestSolutionAndChecksRebuildTheCommit(t *testing.T) {
	long := strings.Repeat("a line\n", 20)
	r := newRepository(t, files{"old.c": long, "gone.c": "x", "logo.bin": "\x00\x01", "test/old": "1", "test/was-a-file": "1", "moved.c": "m\n" + long})
	r.sh("git config diff.noprefix true; git mv old.c new.c; git mv moved.c test/; rm gone.c test/old test/was-a-file; ln -s ../new.c test/link; echo >test/run; chmod +x test/run")
	r.commit("Fix: it's #1\n\n  - {a: b}\n\nSigned-off-by: A <a@b>", files{
		"logo.bin": "\x00\x02\xff", "crlf.txt": "a\r\n\xe9\r\n", "$(touch ran) *.c": "c", "test/was-a-file/x": "2",
		"test/it's `touch ran` $(touch ran)\n*: #é": "\x00odd", "-rf_test.c": "dash",
	})
	want := r.sh("git rev-parse HEAD^{tree}")
	drafted, file := r.draft()
	require.Equal(t, "Fix: it's #1\n\n  - {a: b}\n\nUse these names:\n    new", file.Task.Tickets[0].Prompt)
	require.Contains(t, file.Task.Tickets[0].Solution, "rename to new.c")
	require.NotContains(t, file.Task.Tickets[0].Solution, "test/")
	require.Equal(t, and(placeTests, placeholder), file.Task.Tickets[0].Checks[0].Run)
	require.Len(t, drafted.Warnings, 1)
	require.Equal(t, want, r.sh(`git checkout -q HEAD~; git apply --whitespace=nowarn "$CHECKS/../solutions/1.patch"
		bash "$CHECKS/place.sh"; bash "$CHECKS/place.sh"; git add -A; git write-tree`, "CHECKS="+filepath.Join(file.Dir, "checks")))
}

func TestEveryKindOfTestFileIsRestored(t *testing.T) {
	r := newRepository(t, files{"go.mod": "", "a/old_test.go": "", "a/testdata/x": "", "tests/e2e.sh": "", "pkg/test_x.py": "", "conftest.py": ""})
	r.commit("Work", files{"a.go": "1", "new_test.go": "1"})
	require.Equal(t, []string{"**/*_test.go", "**/test_*.py", "**/testdata/**", "conftest.py", "tests/**"}, r.task("HEAD").Restore)
}

func TestHistoryTakesAPullRequestWholeAndOpensOtherMerges(t *testing.T) {
	r := newRepository(t, files{"a": "0"})
	r.sh("git checkout -q -b stable")
	r.commit("Fix on stable", files{"b": "1"})
	r.sh("git checkout -q -b feature main")
	r.commit("Half", files{"c": "1"})
	r.commit("Other half", files{"c": "2"})
	r.sh(`git checkout -q main; git merge -q --no-ff -m "Merge pull request #1 from a/feature" feature; git merge -q --no-ff -m "Merge branch 'stable'" stable`)
	r.commit("Latest", files{"a": "1"})
	subjects := func(since string) []string {
		hashes, err := r.open().History(t.Context(), r.sh("git rev-parse HEAD"), since)
		require.NoError(t, err)
		return lists.Map(hashes, func(hash string) string { return r.sh("git log -1 --format=%s " + hash) })
	}
	require.ElementsMatch(t, []string{"Latest", "Merge pull request #1 from a/feature", "Fix on stable"}, subjects(""))
	require.Equal(t, []string{"Latest"}, subjects(r.sh("git rev-parse HEAD~")))
}

func TestAChainPlacesTheTestsOfAllItsTicketsSoFar(t *testing.T) {
	r := newRepository(t, files{"go.mod": "", "other/o_test.go": ""})
	r.commit("One", files{"a.go": "1", "a_test.go": "1", "README.md": "1"})
	r.commit("Two", files{"a.go": "2", "b_test.go": "2"})
	task := r.task("HEAD~", "HEAD")
	names := func(ticket *Ticket) []string {
		return lists.Map(ticket.Checks, func(check Check) string { return check.Name })
	}
	require.Equal(t, [][]string{{"tests-1", "other-tests"}, {"tests-2"}}, lists.Map(task.Tickets, names))
	require.Equal(t, []string{
		"files-1/a_test.go.check", "files-2/a_test.go.check", "files-2/b_test.go.check", "other-tests.txt", "place-1.sh", "place-2.sh",
	}, slices.Sorted(maps.Keys(task.checkFiles)))
	require.NotContains(t, task.Tickets[0].Solution, "README.md")
}

func TestAMergeIsSetAgainstItsFirstParent(t *testing.T) {
	r := newRepository(t, files{"go.mod": ""})
	r.sh("git checkout -q -b side")
	r.commit("Code", files{"a.go": "1"})
	r.commit("Tests", files{"a_test.go": "1"})
	r.sh("git checkout -q main; git merge -q --no-ff -m Merge side")
	drafted, _ := r.draft()
	require.Contains(t, drafted.Warnings[0], "is a merge")
	require.Equal(t, [2]int{1, 1}, [2]int{drafted.Tests, drafted.Solved})
}

func TestUnfitCommitsWriteNothing(t *testing.T) {
	r := newRepository(t, files{"a.go": "0"})
	r.commit("Code", files{"a.go": "1"})
	r.commit("Tests", files{"a_test.go": "1"})
	r.sh("rm a_test.go")
	r.commit("Drop tests", files{"a.go": "2"})
	for rev, want := range map[string]string{
		"HEAD~3": "no parent", "HEAD~2": "no test file", "HEAD~": "only tests", "HEAD": "no test file",
		"nope": "not a commit", "": "not a commit", "--all": "not a commit", "^HEAD": "not a commit", "HEAD~2..HEAD": "not a commit",
	} {
		dir := filepath.Join(t.TempDir(), "evals")
		_, err := r.draftInto(rev, dir)
		require.ErrorContains(t, err, want)
		require.True(t, badinput.Is(err))
		require.NoDirExists(t, dir)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	r := newRepository(t, files{"go.mod": "", "experiment.yaml": "tasks: [mine]"})
	r.commit("Work", files{"a.go": "1", "a_test.go": "1"})
	drafted, err := r.draftInto("HEAD", r.dir)
	require.NoError(t, err)
	require.Contains(t, drafted.Warnings[0], "add tasks/*")
	_, err = r.draftInto("HEAD", r.dir)
	require.ErrorContains(t, err, "exists already")
	require.FileExists(t, drafted.TaskFile)
	require.Equal(t, "tasks: [mine]", r.sh("cat experiment.yaml"))
}

func TestTheWorkspaceIsFoundThroughALink(t *testing.T) {
	r := newRepository(t, files{"go.mod": ""})
	r.commit("Work", files{"a.go": "1", "a_test.go": "1"})
	r.sh("mkdir -p deep/down; ln -s deep/down evals")
	drafted, err := r.draftInto("HEAD", filepath.Join(r.dir, "evals"))
	require.NoError(t, err)
	require.Contains(t, r.sh(`cat "$TASK"`, "TASK="+drafted.TaskFile), "git: ../../..\n")
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	pieces := strings.Split("a|go test|../| |\n|\n\n|\t|\r|#|: |- |---|...|\"|'|\\|{|[|*|&|!|%|é|\x1b|\u2028|\ufeff|null|1e3|😀", "|")
	random, name := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "a.yaml")
	for range 500 {
		var text string
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		require.NoError(t, os.WriteFile(name, []byte("list:\n  - "+yamlScalar(text, 2)+"\n  - end\n"), 0o644))
		var read struct {
			List []string `yaml:"list"`
		}
		_, err := configfile.Read(name, &read)
		require.NoError(t, err, "%q", text)
		require.Equal(t, []string{text, "end"}, read.List)
	}
}
