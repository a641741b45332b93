package notebook

import (
	"fmt"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// changedWorkFiles names the files that differ in two versions of a task's workspace and Dockerfile folder.
// It returns before with those folders as in after, so that comparing the rest shows no hashes of them.
func (l *Lab) changedWorkFiles(before, after tasks.Task) (tasks.Task, []string) {
	lines := l.changedFiles("workspace", &before.Workspace, after.Workspace)
	lines = append(lines, l.changedFiles("the Dockerfile's folder", &before.Container.Context, after.Container.Context)...)
	return before, lines
}

// changedFiles sets before to after, unless it can name no file: one was freed, or only an empty folder differs.
func (l *Lab) changedFiles(folder string, before *filetree.ID, after filetree.ID) (lines []string) {
	changes, err := l.Files.Compare(filetree.Root("", *before), filetree.Root("", after), func(string, bool) bool { return false })
	if err != nil || len(changes) == 0 {
		return nil
	}
	*before = after
	const most = 10
	for n, change := range changes {
		how := "changed"
		switch {
		case n == most:
			return append(lines, fmt.Sprintf("%s: and %d more", folder, len(changes)-most))
		case change.Before.Kind == 0:
			how = "was added"
		case change.After.Kind == 0:
			how = "was removed"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s", folder, safetext.Line(change.Path), how))
	}
	return lines
}
