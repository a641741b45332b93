package harbor

import (
	"fmt"
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"
)

// place leads to a key: each part is followed by a zero byte, and the items of a list count from 0.
type place string

func (p place) key(name string) place { return p + place(name) + "\x00" }

func (p place) item(i int) place { return p.key(strconv.Itoa(i)) }

// The decoder's work grows with the square of these, so they are checked first.
const (
	maxValues   = 20_000
	maxKeyBytes = 1000 // with the names of the tables around it
)

// findKeys notes where each key first stands, which the decoder does not keep.
// It stops at bad syntax, and leaves that for the decoder to report.
func (d *document) findKeys() {
	d.offsets = map[place]int{}
	finder := &keyFinder{document: d, items: map[place]int{}}
	var parser unstable.Parser
	var table place
	for parser.Reset(d.text); d.err == nil && parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			finder.value(finder.follow(table, node), node.Value())
		} else {
			table = finder.follow("", node)
		}
	}
}

type keyFinder struct {
	*document
	items  map[place]int // how many tables each [[list]] has so far
	count  int
	latest int // the offset of the latest key
}

func (f *keyFinder) follow(at place, node *unstable.Node) place {
	for parts := node.Key(); f.err == nil && parts.Next(); {
		part := parts.Node()
		at, f.latest = at.key(string(part.Data)), int(part.Raw.Offset)
		f.note(at)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			f.items[at]++
		}
		if count := f.items[at]; count > 0 {
			at = at.item(count - 1)
			f.note(at)
		}
	}
	return at
}

func (f *keyFinder) note(at place) {
	if _, seen := f.offsets[at]; !seen {
		f.offsets[at] = f.latest
		f.tally(at)
	}
}

func (f *keyFinder) tally(at place) {
	switch f.count++; {
	case f.count > maxValues:
		f.fail(f.errorAt(f.latest, fmt.Sprintf("the file has over %d keys and items; make it smaller", maxValues)))
	case len(at) > maxKeyBytes:
		f.fail(f.errorAt(f.latest, fmt.Sprintf("this key, with the tables and lists around it, is over %d bytes long; shorten it, or nest it less", maxKeyBytes)))
	}
}

func (f *keyFinder) value(at place, node *unstable.Node) {
	for i, children := 0, node.Children(); f.err == nil && children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			f.value(f.follow(at, child), child.Value())
		} else {
			f.tally(at)
			f.value(at.item(i), child)
		}
	}
}
