package filetree

import (
	"archive/tar"
	"bytes"
	"fmt"
)

// Tar packs a folder of at most limit bytes. Its entries have no owner and no time.
func (s *Store) Tar(id ID, limit int64) ([]byte, error) {
	if err := s.Fetch(id); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	err := s.Walk(id, func(name string, e Entry) (_ bool, err error) {
		header := tar.Header{Name: name, Mode: int64(e.Perm), Typeflag: tar.TypeDir}
		var content []byte
		switch {
		case int64(packed.Len())+e.Size > limit:
			return false, fmt.Errorf("the folder holds more than %d MiB", limit>>20)
		case e.Kind == Link:
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.Ref
		case e.Kind == File:
			header.Typeflag, header.Size = tar.TypeReg, e.Size
			if content, err = s.Content(e); err != nil {
				return false, err
			}
		}
		if err = w.WriteHeader(&header); err == nil {
			_, err = w.Write(content)
		}
		return true, err
	})
	if err == nil {
		err = w.Close()
	}
	return packed.Bytes(), err
}
