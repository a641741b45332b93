package harbor

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// folder reads a task's files by their relative names. Tasks come from other people,
// so it refuses links that lead outside the task.
type folder struct {
	given  string // as the user wrote it
	real   string
	name   string
	report func(error)
}

func openFolder(dir string, report func(error)) (folder, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return folder{}, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	return folder{given: dir, real: resolved, name: filepath.Base(absolute), report: report}, err
}

func (f folder) fail(name string, line int, message string) {
	f.report(configfile.Errorf(filepath.Join(f.given, name), line, "%s", message))
}

func (f folder) has(name string) bool { return hostpath.ExistsOrIsLink(filepath.Join(f.real, name)) }

// open gives the real path of a file or folder, or "" after reporting why not.
func (f folder) open(name string) string {
	resolved, err := filepath.EvalSymlinks(filepath.Join(f.real, name))
	switch {
	case err != nil:
		f.fail(name, 0, "the task needs this file, but it is missing; add it")
	case !within(f.real, resolved):
		f.fail(name, 0, "this link leads out of the task's folder; put a copy in its place")
	default:
		return resolved
	}
	return ""
}

func within(dir, file string) bool { return strings.HasPrefix(file, dir+"/") }

func (f folder) text(name string) string {
	if f.open(name) == "" {
		return ""
	}
	text, err := configfile.ReadText(filepath.Join(f.given, name))
	f.report(err)
	return text
}

func (f folder) instruction(name string) string {
	text := withoutCanary(f.text(name))
	if text == "" {
		f.fail(name, 0, "there is no instruction; write what the agent is to do")
	}
	return text
}

// place copies a folder to a path in the sandbox. A link to another part of the task is replaced by its target.
func (f folder) place(name, at string) []tasks.Placement {
	const maxLinks = 1000
	files := []tasks.Placement{{At: at, From: f.open(name)}}
	for i := 0; i < len(files) && files[i].From != ""; i++ {
		if i > maxLinks {
			f.fail(name, 0, "its links go round in a circle, or are over 1,000; put copies in their place")
			break
		}
		from := files[i].From
		for _, link := range f.linksIn(from) {
			if target := f.open(f.relative(link)); !within(from, target) {
				files[i].Except = append(files[i].Except, link)
				files = append(files, tasks.Placement{At: path.Join(files[i].At, strings.TrimPrefix(link, from)), From: target})
			}
		}
	}
	return files
}

func (f folder) relative(file string) string { return strings.TrimPrefix(file, f.real+"/") }

func (f folder) linksIn(dir string) (links []string) {
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == ".harborignore" {
			f.fail(f.relative(file), 0, "nightlab does not support .harborignore; remove it and the files that it names")
		}
		if entry.Type() == fs.ModeSymlink {
			links = append(links, file)
		}
		return nil
	})
	if err != nil {
		f.fail(f.relative(dir), 0, err.Error())
	}
	return links
}

// withScript places the named folders at one path, later ones on top, and makes the script that ends up there executable.
func (f folder) withScript(at, script string, names ...string) []tasks.Placement {
	var files []tasks.Placement
	chosen := path.Join(names[len(names)-1], script)
	for _, name := range names {
		if f.has(name) {
			files = append(files, f.place(name, at)...)
		}
		if f.has(path.Join(name, script)) {
			chosen = path.Join(name, script)
		}
	}
	return append(files, tasks.Placement{At: path.Join(at, script), From: f.checkScript(chosen), Executable: true})
}

// checkScript refuses a script that bash would misread, and gives its real path.
func (f folder) checkScript(name string) string {
	file := f.open(name)
	if file == "" {
		return ""
	}
	line, err := firstLine(file)
	if err != nil {
		f.fail(name, 0, "this script cannot be read: "+err.Error())
	} else if bytes.HasSuffix(line, []byte("\r\n")) || bytes.HasPrefix(line, []byte("\ufeff")) {
		f.fail(name, 1, "a script cannot run with Windows line ends or a byte order mark; save the task's scripts as plain UTF-8 with LF")
	}
	return file
}

func firstLine(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(file).ReadSlice('\n')
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
		err = nil
	}
	return line, errors.Join(err, file.Close())
}
