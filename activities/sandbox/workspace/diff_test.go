package workspace

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDiff(t *testing.T) {
	f := newFixture(t, true, project, "true")
	w := f.fresh()
	f.run(w, `printf 'one\nmore' > src/a; rm test/t; printf '\0' > blob; seq 500000 > huge; touch x.o log/x; git tag v1`)
	files, err := Diff(f.store, f.origin, f.origin.Prepared, f.snapshot(w))
	require.NoError(t, err)
	require.Len(t, files, 4)
	require.Contains(t, files[1].Patch, "Binary or large file huge: absent -> pieces ")
	require.Equal(t, []FileChange{
		{"blob", Added, "Binary or large file blob: absent -> sha256 6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d (1 bytes, mode 100644)\n"},
		{"huge", Added, files[1].Patch},
		{"src/a", Modified, "diff --git a/src/a b/src/a\n--- a/src/a\n+++ b/src/a\n@@ -1 +1,2 @@\n one\n+more\n\\ No newline at end of file\n"},
		{"test/t", Deleted, "diff --git a/test/t b/test/t\ndeleted file mode 100644\n--- a/test/t\n+++ /dev/null\n@@ -1 +0,0 @@\n-t\n"},
	}, files)
}

func TestGitAppliesDiffs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true, project+"; seq 300 > long; printf 'a\\r\\n' > crlf", "true")
	random := rand.New(rand.NewPCG(3, 4))
	w, before := f.fresh(), f.origin.Prepared
	for range 25 {
		script := randomEdits(random, "src", "test")
		f.run(w, script+`; printf '\0' >> blob; printf 'b\r\n' >> crlf; sed -i '3~41d;5~67s/$/x/;7~53a7' long`)
		after := f.snapshot(w)
		files, err := Diff(f.store, f.origin, before, after)
		require.NoError(t, err)
		var patch []byte
		for _, file := range files {
			patch = append(patch, file.Patch...)
		}

		patched := f.create("patched", before)
		require.NoError(t, os.WriteFile(filepath.Join(patched.Disk().Tmp, "patch"), patch, 0o644))
		f.run(patched, "find src test -type d -empty -delete 2>/dev/null || true; git apply /tmp/patch || { cat /tmp/patch; false; }")
		left, err := Diff(f.store, f.origin, f.snapshot(patched), after)
		require.NoError(t, err)
		require.Len(t, left, 1, "%s", patch)
		require.Equal(t, "blob", left[0].Path)
		before = after
	}
}
