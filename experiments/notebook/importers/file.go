package importers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 256 << 20
	maxTrialBytes = 1 << 30 // a file, and all that it leads to
	headBytes     = 512
)

// file is a file that may hold results. The other files that it refers to must be inside its folder.
type file struct {
	folder *os.Root
	name   string // within folder
	path   string // as the user would write it
	head   string // its first bytes, without a byte order mark
	// json is its content, if it starts as JSON does. It is not validated: see validJSON.
	json gjson.Result

	read    int               // bytes so far
	used    []string          // the other files that were read, within folder
	secrets *strings.Replacer // applied to them; may be nil
	notes   []string
	faults  []error
}

// note tells the user something about the file.
func (f *file) note(format string, args ...any) {
	f.notes = append(f.notes, f.path+": "+fmt.Sprintf(format, args...))
}

// unfinished skips a trial that is still running, since an imported trial is never updated.
func (f *file) unfinished() error {
	f.note("the trial has not finished, and was left out; import again when it has")
	return nil
}

// fault records a part that could not be read. The rest is still imported.
func (f *file) fault(err error) { f.faults = append(f.faults, err) }

// open opens a regular file within the folder. The caller closes it.
func (f *file) open(name string) (opened *os.File, size int64, err error) {
	info, err := f.folder.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err == nil {
		opened, err = f.folder.Open(name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, 0, err
	}
	return opened, info.Size(), nil
}

// sniff fills in head, and json if the file starts like JSON.
func (f *file) sniff() error {
	opened, _, err := f.open(f.name)
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(opened, headBytes))
	if err = errors.Join(err, opened.Close()); err != nil {
		return err
	}
	if f.head = decoded(string(head)); !jsonStart.MatchString(strings.TrimSpace(f.head)) {
		return nil
	}
	text, err := f.content(f.name)
	f.json = gjson.Parse(strictJSON(decoded(text)))
	return err
}

func (f *file) content(name string) (string, error) {
	opened, size, err := f.open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	if f.read += int(size); size > maxFileBytes || f.read > maxTrialBytes {
		return "", fmt.Errorf("over the limit of %d MiB for a file, or %d MiB for a trial", maxFileBytes>>20, maxTrialBytes>>20)
	}
	var text strings.Builder
	text.Grow(int(size))
	_, err = io.CopyBuffer(&text, io.LimitReader(opened, size), make([]byte, min(size+1, 64<<10)))
	return text.String(), err
}

// text reads another file of the folder, with secrets replaced. That file is then not imported on its own.
func (f *file) text(name string) (string, error) {
	text, err := f.content(name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	f.used = append(f.used, filepath.Clean(name))
	if f.secrets != nil {
		text = f.secrets.Replace(text)
	}
	return text, nil
}

// document reads another file of the folder as JSON.
func (f *file) document(name string) (gjson.Result, error) {
	text, err := f.text(name)
	if err != nil {
		return gjson.Result{}, err
	}
	text = strictJSON(decoded(text))
	if err := validJSON(text); err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return gjson.Parse(text), nil
}

// optional reports whether a file that may be missing was read. Any other error is a fault.
func (f *file) optional(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.fault(err)
	}
	return err == nil
}

// decoded takes off a byte order mark, and turns UTF-16 into UTF-8.
func decoded(text string) string {
	if text == "" || text[0] < 0xEF {
		return text
	}
	clean, _, _ := transform.String(unicode.BOMOverride(transform.Nop), text) // what is not text fails as JSON
	return clean
}
