package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*`)

// newcomer is the project on a machine that has nothing cached.
func newcomer(p *project, env []string) *project {
	other := *p
	other.env = slices.Concat(p.env, env, []string{"HOME=" + p.t.TempDir()})
	return &other
}

func servedPage(p *project, path string) string {
	server := visit(p.nightlab(serveOnAFreePort...))
	defer server.stop(syscall.SIGINT)
	return server.page(path)
}

func textsBelow(t *testing.T, dir string) map[string]string {
	texts := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(os.DirFS(dir), path)
		texts[path] = timestamp.ReplaceAllString(string(text), "")
		return err
	}))
	return texts
}

func TestALabInABucketAnswersAsAFolderDoes(t *testing.T) {
	t.Parallel()
	url, env := buckettest.New(t)
	p := exported(t)
	inFolder, inBucket := []string{"NIGHTLAB_LAB=folder"}, slices.Concat(env, []string{"NIGHTLAB_LAB=" + url})
	alike := func(ask func(*project) string) {
		t.Helper()
		require.Equal(t, timestamp.ReplaceAllString(ask(newcomer(p, inFolder)), ""), timestamp.ReplaceAllString(ask(newcomer(p, inBucket)), ""))
	}
	const trial = "past/chore/nudged/1"
	for _, command := range []string{
		"import out --as past", "import out --as past", "note Look --trial " + trial, "claim Nudges", "retire chore --reason stale",
		"report", "trials --format json", "show " + trial, "notebook", "tasks", "status",
	} {
		alike(func(p *project) string { return p.nightlab(strings.Fields(command)...).exits(0).stdout })
	}
	for _, path := range []string{"/", "/trial?id=" + trial} {
		alike(func(p *project) string { return servedPage(p, path) })
	}
	newcomer(p, inFolder).nightlab("export", "--to", "from-folder").exits(0)
	newcomer(p, inBucket).nightlab("export", "--to", "from-bucket").exits(0)
	require.Equal(t, textsBelow(t, p.path("from-folder")), textsBelow(t, p.path("from-bucket")))

	reader := newcomer(p, inBucket)
	p.golden("absent bucket", reader.nightlab("report", "--lab", "s3://absent/lab").exits(2).failure())
	p.golden("unknown scheme", reader.nightlab("import", "out", "--as", "past", "--lab", "gs://labs/x").exits(2).failure())
}
