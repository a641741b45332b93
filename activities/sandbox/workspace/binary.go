package workspace

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/ascii85"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const maxBinaryPatch = 256 << 20

// WholeDiff is Diff with git's binary patches in place of summaries, for files of up to 256 MiB.
func WholeDiff(store *filetree.Store, origin Origin, before, after filetree.ID) ([]FileChange, error) {
	return diff(store, origin, before, after, func(store *filetree.Store, change filetree.Change, maxSize int64) (FileChange, error) {
		file, err := describe(store, change, maxSize)
		if err != nil || strings.HasPrefix(file.Patch, "diff ") || max(change.Before.Size, change.After.Size) > maxBinaryPatch {
			return file, err
		}
		from, to := fileVersion{Entry: change.Before}, fileVersion{Entry: change.After}
		if err := errors.Join(from.load(store, maxBinaryPatch), to.load(store, maxBinaryPatch)); err != nil {
			return file, err
		}
		file.Patch = ""
		err = file.addPatches(from, to, (*FileChange).addBinary)
		return file, err
	})
}

func (f *FileChange) addBinary(before, after fileVersion) error {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, err := writer.Write(after.text)
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	var patch strings.Builder
	fmt.Fprintf(&patch, "%sindex %x..%x\nGIT binary patch\nliteral %d\n", f.header(before, after), before.blobID(), after.blobID(), len(after.text))
	for line := range slices.Chunk(packed.Bytes(), len(lineLengths)) {
		patch.WriteString(base85Line(line))
	}
	f.Patch += patch.String() + "\n"
	return nil
}

func (v fileVersion) blobID() (id [sha1.Size]byte) {
	if v.Kind == 0 {
		return id
	}
	return sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(v.text)), v.text...))
}

const (
	lineLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	gitDigits   = "0123456789" + lineLengths + "!#$%&()*+-;<=>?@^_`{|}~"
)

// base85Line is Ascii85 in git's digits, padded, and with no short form for zeros.
func base85Line(data []byte) string {
	padded := append(slices.Clip(data), make([]byte, -len(data)&3)...)
	encoded := make([]byte, ascii85.MaxEncodedLen(len(padded)))
	digits := strings.ReplaceAll(string(encoded[:ascii85.Encode(encoded, padded)]), "z", "!!!!!")
	return lineLengths[len(data)-1:len(data)] + strings.Map(func(r rune) rune { return rune(gitDigits[r-'!']) }, digits) + "\n"
}
