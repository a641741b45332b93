package filetree

import (
	"archive/tar"
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzListing(f *testing.F) {
	f.Add(encode([]Entry{{Name: "a b", Kind: File, Perm: 0o644, Size: 1, Ref: hashOf(nil)}, {Name: "l", Kind: Link, ModTime: -1, Ref: "../x"}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := decode(data)
		if err != nil {
			return
		}
		for _, e := range entries {
			require.True(t, filepath.IsLocal(e.Name) && filepath.Base(e.Name) == e.Name, e.Name)
		}
		again, err := decode(encode(entries))
		require.NoError(t, err)
		require.Equal(t, entries, again)
	})
}

func FuzzIgnore(f *testing.F) {
	f.Add("# note\n/log/\n*.o\n!keep.o\n**/a/**/[b-d]?{x}\\ \n", "src/a/keep.o")
	f.Fuzz(func(t *testing.T, text, path string) {
		unix, windows := Ignore{}, Ignore{}
		unix.Add("", text)
		windows.Add("", strings.ReplaceAll(text, "\n", "\r\n"))
		ignored := unix.Matches(path, true)
		require.Equal(t, ignored, windows.Matches(path, true))
		require.True(t, !ignored || unix.Matches(path+"/inside", false))
	})
}

func FuzzArchive(f *testing.F) {
	var seed bytes.Buffer
	archive := tar.NewWriter(&seed)
	require.NoError(f, archive.WriteHeader(&tar.Header{Name: "a/link", Typeflag: tar.TypeSymlink, Linkname: "../b"}))
	require.NoError(f, archive.WriteHeader(&tar.Header{Name: "b", Size: 2}))
	f.Add(append(seed.Bytes(), "ok"...))
	store := newStore(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		id, err := store.ImportArchive(bytes.NewReader(data))
		var written bytes.Buffer
		if err != nil || store.WriteArchive(id, &written) != nil {
			return
		}
		again, err := store.ImportArchive(&written)
		require.NoError(t, err)
		require.Equal(t, id, again)
	})
}
