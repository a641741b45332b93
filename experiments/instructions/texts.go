package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Texts holds instruction files by their paths in a workspace.
type Texts map[string]string

// Paths lists the files in order.
func (t Texts) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Read takes the instruction files of a stored commit, except empty ones. A link gives
// the text that it leads to, since a task's workspace may lack its target.
func Read(store *filetree.Store, commit filetree.ID) (Texts, error) {
	names, err := Find(store, commit, nil)
	if err != nil {
		return nil, err
	}
	texts := Texts{}
	for _, name := range names {
		entry, err := follow(store, commit, name)
		if err != nil {
			return nil, err
		}
		if entry.Kind == filetree.File {
			err = texts.add(store, name, entry)
		} else {
			err = store.Walk(entry.ID(), func(inner string, e filetree.Entry) (bool, error) {
				return true, texts.add(store, name+"/"+inner, e)
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (t Texts) add(store *filetree.Store, name string, e filetree.Entry) error {
	if e.Kind != filetree.File || !IsFile(name) {
		return nil
	}
	if e.Size > configfile.MaxTextBytes {
		return fmt.Errorf("%s is over the limit of %d MiB", name, configfile.MaxTextBytes>>20)
	}
	content, err := store.Content(e)
	// A picture may lie among the rules.
	if text := strings.ToValidUTF8(string(content), "\uFFFD"); strings.TrimSpace(text) != "" && !strings.Contains(text, "\x00") {
		t[name] = text
	}
	return err
}

const maxLinks = 8

// follow gives the file or folder that a path leads to.
func follow(store *filetree.Store, commit filetree.ID, name string) (filetree.Entry, error) {
	at := name
	for range maxLinks {
		entry, err := store.Lookup(commit, at)
		if errors.Is(err, fs.ErrNotExist) || entry.Kind == filetree.Link && path.IsAbs(entry.Ref) {
			break
		}
		if err != nil || entry.Kind != filetree.Link {
			return entry, err
		}
		at = path.Join(path.Dir(at), entry.Ref)
	}
	return filetree.Entry{}, fmt.Errorf("%s is a link that leads to no file of the commit", name)
}

// For adds what an agent needs that reads only files named own: a copy of each folder's main file, where it has none of that name.
func (t Texts) For(own string) Texts {
	all := maps.Clone(t)
	for name := range t {
		scope := Scope(name)
		if slices.ContainsFunc(t.mainIn(scope), func(main string) bool { return path.Base(main) == own }) {
			continue
		}
		if mains := t.mainIn(scope); len(mains) > 0 {
			all[path.Join(scope, own)] = t[mains[0]]
		}
	}
	return all
}

func (t Texts) mainIn(scope string) (names []string) {
	for _, main := range mainFiles {
		if name := path.Join(scope, main); t[name] != "" {
			names = append(names, name)
		}
	}
	return names
}

// An import is a word such as @docs/style.md. Without the ending, it could not be told from a decorator or a user's name.
var importWord = regexp.MustCompile(`(?m)(?:^|\s)@([\w./-]+\.md)\b`)

// Imports lists the paths in the workspace that a file imports.
func (t Texts) Imports(name string) (paths []string) {
	for _, match := range importWord.FindAllStringSubmatch(t[name], -1) {
		paths = append(paths, path.Join(path.Dir(name), match[1]))
	}
	return paths
}

// ForPrompt is the text of the top AGENTS.md, followed by the other instruction files that it imports.
func (t Texts) ForPrompt() string {
	var parts []string
	for queue, n := []string{Usual}, 0; n < len(queue); n++ {
		if text := strings.TrimSpace(t[queue[n]]); text != "" && !slices.Contains(parts, text) {
			parts, queue = append(parts, text), append(queue, t.Imports(queue[n])...)
		}
	}
	return strings.Join(parts, "\n\n")
}

// Within leaves out the files that have no place in a stored workspace. Those are for a folder that it lacks,
// which would tell the agent of later work, or would be written through a link or over a folder.
func (t Texts) Within(store *filetree.Store, workspace filetree.ID) (Texts, error) {
	kept := Texts{}
	for name, text := range t {
		fits, err := hasPlace(store, workspace, name)
		if err != nil {
			return nil, err
		}
		if fits {
			kept[name] = text
		}
	}
	return kept, nil
}

func hasPlace(store *filetree.Store, workspace filetree.ID, name string) (bool, error) {
	for at, scope := name, Scope(name); ; at = path.Dir(at) {
		entry, err := store.Lookup(workspace, at)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		isFolder := entry.Kind == filetree.Folder
		switch {
		case at == scope:
			return isFolder, nil
		case at == name && isFolder, entry.Kind != 0 && !isFolder && !IsFile(at):
			return false, nil
		}
	}
}
