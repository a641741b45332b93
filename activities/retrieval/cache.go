package retrieval

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const lockPoll = 50 * time.Millisecond

// cached returns the value stored at path, building it if it is absent or unreadable.
// Of several callers one builds, and a killed one leaves neither a lock nor half a value.
func cached[T any](ctx context.Context, path string, build func() (T, error)) (value T, err error) {
	if stored, err := load[T](path); err == nil {
		return stored, nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return value, err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return value, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if stored, err := load[T](path); err == nil {
		return stored, nil
	}
	if value, err = build(); err != nil {
		return value, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return value, err
	}
	return value, renameio.WriteFile(path, encoded.Bytes(), 0o600, renameio.WithTempDir(dir))
}

func load[T any](path string) (value T, err error) {
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	}
	return value, err
}
