package docker

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// statFormat is what GNU's and BusyBox's stat have in common. A name may hold
// any byte but NUL, which they cannot print, so a random mark ends each record.
const (
	statFormat = "%f|%s|%y|%z %i|%n"
	statTime   = "2006-01-02 15:04:05.999999999 -0700"
)

// Linux's mode bits, whatever this machine's are.
const (
	stickyBit = 0o1000
	typeBits  = 0o170000
)

var kinds = map[uint64]filetree.Kind{0o040000: filetree.Folder, 0o100000: filetree.File, 0o120000: filetree.Link}

// node is a file, folder or link in a container.
type node struct {
	kind     filetree.Kind
	mode     fs.FileMode
	size     int64
	modTime  time.Time
	stamp    string // the change time, which no process can set back, and the inode
	children map[string]*node
}

func emptyFolder() *node {
	return &node{kind: filetree.Folder, mode: 0o700, children: map[string]*node{}}
}

func (n *node) unchanged(before *node) bool {
	return before != nil && n.kind == before.kind && n.stamp == before.stamp && n.size == before.size && n.mode == before.mode && n.modTime.Equal(before.modTime)
}

// readListing builds a tree from records, in which each folder comes before its entries. The container
// is not trusted, so a record counts only if it is a valid name directly inside a known folder.
func readListing(r io.Reader, mark string) (*node, error) {
	top := emptyFolder()
	folders := map[string]*node{".": top}
	var sizes filetree.SizeCheck
	records := bufio.NewScanner(r)
	records.Split(endingWith([]byte(mark + "\n")))
	for records.Scan() {
		name, entry, err := parseRecord(records.Text())
		if err != nil {
			return nil, err
		}
		slash := strings.LastIndexByte(name, '/')
		parent, base := folders[name[:max(slash, 0)]], name[slash+1:]
		if parent == nil || entry.kind == 0 || parent.children[base] != nil || !filetree.ValidName(base) {
			continue
		}
		if err := sizes.Add(name[len("./"):], strings.Count(name, "/"), entry.size); err != nil {
			return nil, err
		}
		if parent.children[base] = entry; entry.kind == filetree.Folder {
			entry.children, folders[name] = map[string]*node{}, entry
		}
	}
	return top, records.Err()
}

func parseRecord(record string) (name string, entry *node, err error) {
	fields := strings.SplitN(record, "|", 5)
	if len(fields) == 5 {
		mode, modeErr := strconv.ParseUint(fields[0], 16, 16)
		size, sizeErr := strconv.ParseUint(fields[1], 10, 63)
		if modeErr == nil && sizeErr == nil {
			entry = &node{kind: kinds[mode&typeBits], mode: fs.FileMode(mode).Perm(), size: int64(size), stamp: fields[3]}
		}
		if entry != nil && mode&stickyBit != 0 {
			entry.mode |= fs.ModeSticky
		}
	}
	if entry == nil {
		return "", nil, fmt.Errorf("the container's stat printed %.80q", record)
	}
	if entry.modTime, err = time.Parse(statTime, fields[2]); err != nil {
		entry.modTime = filetree.Epoch // a year of five digits, say
	}
	return fields[4], entry, nil
}

func endingWith(end []byte) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if record, _, found := bytes.Cut(data, end); found {
			return len(record) + len(end), record, nil
		}
		if atEOF && len(data) > 0 {
			return 0, nil, fmt.Errorf("the listing ends with %.200q", data)
		}
		return 0, nil, nil
	}
}
