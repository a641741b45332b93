package filetree

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Kind says what an Entry is. Zero means that there is none.
type Kind byte

// The kinds of entry, as they are written in a stored folder.
const (
	File   Kind = 'f'
	Folder Kind = 'd'
	Link   Kind = 'l'
)

// inPiecesMark is written in place of File for a file that is in pieces.
const inPiecesMark = 'p'

// Entry is one name in a folder.
type Entry struct {
	Name    string
	Kind    Kind
	Perm    uint32 // Unix permission bits
	Size    int64  // of a file
	ModTime int64  // Unix nanoseconds
	Ref     string // a file's SHA-256, a folder's ID or a link's target
	// InPieces says that a file's Ref is the SHA-256 of its list of pieces. The
	// same bytes may be stored both ways, so use Compare to tell whether files differ.
	InPieces bool

	children []Entry // of a folder that was looked at but not stored
}

// Root is the entry for the folder id, with the permissions and time of an import.
func Root(name string, id ID) Entry {
	return normalised(Entry{Name: name, Kind: Folder, Ref: string(id)})
}

// ID names the folder that e is, or the empty folder if e is something else.
func (e Entry) ID() ID {
	if e.Kind != Folder {
		return ""
	}
	return ID(e.Ref)
}

// listing names the stored list of what e holds: a folder's entries or a file's pieces.
func (e Entry) listing() ID {
	if e.InPieces {
		return ID(e.Ref)
	}
	return e.ID()
}

// Executable reports whether e is a file that its owner may run.
func (e Entry) Executable() bool { return e.Kind == File && e.Perm&0o100 != 0 }

func (e Entry) identical(other Entry) bool {
	return e.storedAlike(other) && e.Perm == other.Perm && e.ModTime == other.ModTime
}

// storedAlike compares the size too, since a list of pieces leaves out the zeros at a file's end.
func (e Entry) storedAlike(other Entry) bool {
	return e.Kind == other.Kind && e.Ref == other.Ref && e.InPieces == other.InPieces && e.Size == other.Size
}

// normalised keeps no more of an entry than git would.
func normalised(e Entry) Entry {
	switch {
	case e.Kind == Link:
	case e.Kind == Folder || e.Executable():
		e.Perm = 0o755
	default:
		e.Perm = 0o644
	}
	e.ModTime = Epoch.UnixNano()
	return e
}

// Find returns the named entry of a folder's listing, or the zero Entry.
func Find(entries []Entry, name string) Entry {
	if i, found := slices.BinarySearchFunc(entries, Entry{Name: name}, byName); found {
		return entries[i]
	}
	return Entry{}
}

func byName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// encode sorts entries and writes each as "KIND PERM SIZE MTIME NAME\0REF\0".
func encode(entries []Entry) []byte {
	slices.SortFunc(entries, byName)
	data := make([]byte, 0, 128*len(entries))
	for _, e := range entries {
		mark := byte(e.Kind)
		if e.InPieces {
			mark = inPiecesMark
		}
		data = append(data, mark, ' ')
		data = append(strconv.AppendUint(data, uint64(e.Perm), 8), ' ')
		data = append(strconv.AppendInt(data, e.Size, 10), ' ')
		data = append(strconv.AppendInt(data, e.ModTime, 10), ' ')
		data = append(append(data, e.Name...), 0)
		data = append(append(data, e.Ref...), 0)
	}
	return data
}

var errNotListing = errors.New("not a folder listing")

func decode(data []byte) ([]Entry, error) {
	parts := strings.Split(string(data), "\x00")
	if len(parts)%2 != 1 || parts[len(parts)-1] != "" {
		return nil, errNotListing
	}
	entries := make([]Entry, len(parts)/2)
	for i := range entries {
		fields := strings.SplitN(parts[2*i], " ", 5)
		if len(fields) != 5 || !slices.Contains([]string{"f", "d", "l", "p"}, fields[0]) || !ValidName(fields[4]) {
			return nil, errNotListing
		}
		perm, permErr := strconv.ParseUint(fields[1], 8, 10)
		size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
		modTime, timeErr := strconv.ParseInt(fields[3], 10, 64)
		if errors.Join(permErr, sizeErr, timeErr) != nil {
			return nil, errNotListing
		}
		entries[i] = Entry{Name: fields[4], Kind: Kind(fields[0][0]), Perm: uint32(perm), Size: size, ModTime: modTime, Ref: parts[2*i+1]}
		if fields[0][0] == inPiecesMark {
			entries[i].Kind, entries[i].InPieces = File, true
		}
	}
	return entries, nil
}

// ValidName reports whether an entry may have the name.
func ValidName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
