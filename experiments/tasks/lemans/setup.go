package lemans

import (
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	scratchDir      = "/lemans"
	setupDir        = scratchDir + "/setup"
	ignoredFailures = scratchDir + "/passed-over"
)

var (
	//go:embed shell/patch.sh
	patchScript string
	//go:embed shell/guard.sh
	guardScript string
)

// setup is a block of commands, and the files that they find in setupDir.
type setup struct {
	commands []string
	files    []setupFile
}

type setupFile struct {
	written       value
	local, remote string
}

func (r *reader) setup(v value, moreKeys ...string) setup {
	if v.Kind() != configfile.Mapping {
		return setup{commands: r.Texts(v)}
	}
	r.section(v, append(moreKeys, "files", "commands")...)
	read := setup{commands: r.Texts(v.Get("commands"))}
	for _, item := range r.List(v.Get("files")) {
		read = r.joined(read, setup{files: []setupFile{r.setupFile(item)}})
	}
	return read
}

func (r *reader) setupFile(v value) setupFile {
	local, remote := v, v
	if pair := v.Items(); len(pair) == 2 {
		local, remote = pair[0], pair[1]
	}
	file := setupFile{written: v, local: r.path(local), remote: path.Clean(r.Text(remote))}
	if !filepath.IsLocal(file.remote) || file.remote == "." || filepath.IsAbs(local.Text()) {
		r.Failf(v, "a setup file is a relative path, or a pair [LOCAL, NAME] whose name stays inside %s", setupDir)
	}
	if !hostpath.Exists(file.local) {
		r.Failf(v, "there is no file %s; write its path relative to this file", file.local)
	}
	return file
}

func (r *reader) joined(first, second setup) setup {
	for _, file := range second.files {
		if i := slices.IndexFunc(first.files, func(other setupFile) bool { return other.remote == file.remote }); i >= 0 {
			r.Failf(file.written, "%s already has a setup file named %.60q; write [LOCAL, NAME] with another name", first.files[i].written.File(), file.remote)
		}
	}
	return setup{commands: slices.Concat(first.commands, second.commands), files: slices.Concat(first.files, second.files)}
}

// once runs the commands until one fails.
func (s setup) once(name string, each time.Duration) []tasks.Step {
	return s.steps(name, each, "", func(string) string { return "exit $status" })
}

// again reruns the commands, to restart the services that they start. It ignores failures, because
// the commands have all succeeded once, and many fail on a second run or without the network.
func (s setup) again(each time.Duration) []tasks.Step {
	steps := s.steps("setup, run again for its services", each, guardScript, func(command string) string {
		return fmt.Sprintf(`printf '%%s\n' %s >>%s`, tasks.Quote(strconv.Quote(command)), ignoredFailures)
	})
	for i := range steps {
		steps[i].IgnoredFailures = ignoredFailures
	}
	return steps
}

// steps makes one step of all the commands, since they share scratchDir.
func (s setup) steps(name string, each time.Duration, prelude string, onFailure func(command string) string) []tasks.Step {
	if len(s.commands) == 0 {
		return nil
	}
	var script strings.Builder
	for _, command := range s.commands {
		fmt.Fprintf(&script, "bash -c %s || { status=$?; echo \"exit $status from:\" %[1]s >&2; %s; }\n", tasks.Quote(command), onFailure(command))
	}
	step := tasks.Step{Name: name, Folders: []string{scratchDir}, Run: prelude + script.String(), Timeout: each * time.Duration(len(s.commands))}
	for _, file := range s.files {
		step.Files = append(step.Files, tasks.Placement{At: path.Join(setupDir, file.remote), From: file.local})
	}
	return []tasks.Step{step}
}

// patchSteps apply the patches in order, and hide the changes from git history and file times.
func patchSteps(patches []string, timeout time.Duration) []tasks.Step {
	if len(patches) == 0 {
		return nil
	}
	step := tasks.Step{Name: "environment.patch", Folders: []string{scratchDir}, Run: patchScript, Timeout: timeout}
	for i, patch := range patches {
		step.Files = append(step.Files, tasks.Placement{At: fmt.Sprintf("%s/%d.patch", scratchDir, i), From: patch})
	}
	return []tasks.Step{step}
}
