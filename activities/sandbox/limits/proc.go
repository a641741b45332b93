package limits

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// process is a process's folder in the sandbox's /proc. It may end at any
// moment, so what cannot be read of it counts as nothing.
type process string

// listProcesses leaves out the supervisor.
func listProcesses(root string) ([]process, error) {
	names, err := namesIn(root + "/proc")
	var processes []process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != 1 {
			processes = append(processes, process(root+"/proc/"+name))
		}
	}
	return processes, err
}

func namesIn(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	names, err := folder.Readdirnames(0)
	return names, errors.Join(err, folder.Close())
}

func (p process) read(name string) procFile {
	text, _ := os.ReadFile(string(p) + "/" + name)
	return procFile(text)
}

// command is the ID of the command that the process descends from.
func (p process) command() int {
	return supervisor.CommandOf(uint64(p.read("limits").number("Max file locks")))
}

// written is the bytes that the process and its ended children have written.
func (p process) written() int64 { return p.read("io").number("wchar:") }

// activityOf is a text that changes when the processes do, or when they use time or memory.
func activityOf(processes []process) string {
	var activity strings.Builder
	for _, p := range processes {
		activity.WriteString(string(p.read("stat")))
	}
	return activity.String()
}

// processUsage is what a process holds.
type processUsage struct {
	threads         int64
	private, shared int64 // bytes of memory, without mapped files of a disk
}

// estimate is quick, but counts in full the memory that a process shares with its parent.
func (p process) estimate() processUsage {
	status := p.read("status")
	return processUsage{
		threads: status.number("Threads:"),
		private: status.bytes("RssAnon:") + status.bytes("VmSwap:"),
		shared:  status.bytes("RssShmem:"),
	}
}

// measureMemory is slow, and splits each page between the processes that have it.
func (p process) measureMemory() processUsage {
	text, err := os.ReadFile(string(p) + "/smaps_rollup")
	if errors.Is(err, fs.ErrPermission) {
		return p.estimate()
	}
	pages := procFile(text)
	return processUsage{private: pages.bytes("Pss_Anon:") + pages.bytes("SwapPss:"), shared: pages.bytes("Pss_Shmem:")}
}

// openFiles is what processes hold open.
type openFiles struct {
	count int64
	// Files with no name take room until they are closed, and no folder shows them.
	deletedBytes, memoryBytes int64
}

func openFilesOf(processes []process) (open openFiles) {
	type identity struct{ device, inode uint64 }
	seen := map[identity]bool{}
	for _, p := range processes {
		for _, link := range p.descriptors() {
			open.count++
			target, _ := os.Readlink(link)
			var stat unix.Stat_t
			if !strings.HasSuffix(target, " (deleted)") || unix.Stat(link, &stat) != nil || stat.Nlink > 0 {
				continue
			}
			file := identity{uint64(stat.Dev), stat.Ino}
			switch {
			case seen[file], strings.HasPrefix(target, shmDir+"/"): // that folder is measured whole
			case strings.HasPrefix(target, "/memfd:"):
				open.memoryBytes += allocated(&stat)
			default:
				open.deletedBytes += allocated(&stat)
			}
			seen[file] = true
		}
	}
	return open
}

func (p process) descriptors() []string {
	dir := string(p) + "/fd/"
	links, _ := namesIn(dir)
	for i, name := range links {
		links[i] = dir + name
	}
	return links
}

// procFile is a file of /proc with a label and a number on each line.
type procFile string

// number is 0 if the label is absent, or is not followed by a number.
func (r procFile) number(label string) int64 {
	for line := range strings.Lines(string(r)) {
		if rest, found := strings.CutPrefix(line, label); found {
			for field := range strings.FieldsSeq(rest) {
				n, _ := strconv.ParseInt(field, 10, 64)
				return n
			}
		}
	}
	return 0
}

// bytes reads a number that is given in kB.
func (r procFile) bytes(label string) int64 { return r.number(label) << 10 }
