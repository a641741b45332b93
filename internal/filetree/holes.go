package filetree

import (
	"io/fs"
	"syscall"
)

// SizeWithoutHoles is a host file's length, or the room that it takes if that is less.
func SizeWithoutHoles(info fs.FileInfo) int64 {
	return withoutHoles(info.Size(), info.Sys().(*syscall.Stat_t).Blocks)
}

func withoutHoles(size, statBlocks int64) int64 { return min(size, 512*statBlocks) }
