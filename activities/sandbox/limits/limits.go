// Package limits stops the commands of a native sandbox that use too much disk,
// memory or processes. An ordinary user has no quotas or cgroups to do that, so
// it measures the sandbox from outside.
package limits

import (
	"cmp"
	"fmt"

	"github.com/docker/go-units"
)

// Limits bound what one sandbox may hold at once. Zero means the default.
type Limits struct {
	Disk      int64 // bytes in its writable folders
	FileSize  int64 // bytes in one file
	Files     int64 // files, folders and links
	Memory    int64 // bytes
	Processes int64 // each thread counts as one
}

// The defaults for files are below the limits of package filetree, with a margin
// for what a command writes before it is stopped. The workspace can then still be stored.
const (
	defaultDisk      = 16 << 30
	defaultFileSize  = 3 << 30
	defaultFiles     = 1_000_000
	defaultMemory    = 8 << 30
	defaultProcesses = 4096
)

// WithDefaults fills in the limits that are not set.
func (l Limits) WithDefaults() Limits {
	return Limits{
		Disk:      cmp.Or(l.Disk, defaultDisk),
		FileSize:  cmp.Or(l.FileSize, defaultFileSize),
		Files:     cmp.Or(l.Files, defaultFiles),
		Memory:    cmp.Or(l.Memory, min(defaultMemory, thisHost().memory/2)),
		Processes: cmp.Or(l.Processes, min(defaultProcesses, thisHost().processes/hostShares)),
	}
}

// Breach is a limit that a sandbox has passed.
type Breach struct {
	Limit  string // such as "the memory limit of 8 GiB"
	Advice string // what the agent can do about it
}

// violation is a reason to stop a command.
type violation struct {
	Breach
	hostErr error // set in place of Breach if the host is short of room, which is not the agent's fault

	// The command to stop is the one whose processes use the largest portion of amount.
	amount  int64
	portion func(process) int64 // nil if processes cannot be told apart
}

func size(bytes int64) string {
	return units.CustomSize("%.4g %s", float64(bytes), 1024, []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"})
}

func count(n int64) string { return fmt.Sprint(n) }
