package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const scratchMark = ".nightlab-scratch-"

// ScratchPrefix begins the name of a temporary file or folder of this process,
// so that Abandoned finds it if the process is killed.
func ScratchPrefix() string { return scratchMark + strconv.Itoa(os.Getpid()) + "-" }

// IsScratch reports whether a name begins with the ScratchPrefix of any process.
func IsScratch(name string) bool { return strings.HasPrefix(name, scratchMark) }

// Abandoned lists the scratch in dir whose processes have ended. A missing folder has none.
func Abandoned(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		rest, isScratch := strings.CutPrefix(entry.Name(), scratchMark)
		if pid, _, _ := strings.Cut(rest, "-"); isScratch && !IsLive(pid) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
