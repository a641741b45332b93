package mining

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// LogFile lists the commits that were tried, one a line: hash, digest of the change, status and detail.
const LogFile = "mined.txt"

const maxLogBytes = 64 << 20

// log is what earlier runs, and this one so far, did with each commit.
type log struct {
	path    string
	status  map[string]Status // by short hash
	leads   map[string]bool   // the short hashes that a kept task's name starts with
	changes map[string]string // the short hash of the first commit that made each change, by its digest
}

func readLog(dir string) (*log, error) {
	l := &log{path: filepath.Join(dir, LogFile), status: map[string]Status{}, leads: map[string]bool{}, changes: map[string]string{}}
	text, err := configfile.ReadLongText(l.path, maxLogBytes)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(text) {
		// A line that a crash cut short only has its commit tried again.
		if fields := strings.Fields(line); len(fields) >= 4 {
			l.status[fields[0]], l.changes[fields[1]] = Status(fields[2]), fields[0]
		}
	}
	// The folders come last: the user may have moved a task, and a crash may have come before its line.
	for _, folder := range []string{ToEditFolder, TasksFolder} {
		for _, name := range taskNamesIn(filepath.Join(dir, folder)) {
			hashes, _, _ := strings.Cut(name, "-")
			for n, hash := range strings.Split(hashes, "+") {
				l.status[hash], l.leads[hash] = Kept, n == 0 && folder == TasksFolder
			}
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		err = l.write("\n")
	}
	return l, err
}

func taskNamesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // it is missing until the first task is kept
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (l *log) add(c candidate, outcome Outcome) error {
	return l.write(fmt.Sprintln(draft.Short(c.Hash()), c.digest, outcome.Status, strings.Join(strings.Fields(outcome.Detail), " ")))
}

func (l *log) write(text string) error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
