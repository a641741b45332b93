package harbor

import (
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"
)

// place leads to a key: each part is followed by a zero byte, and the items of a list count from 0.
type place string

func (p place) key(name string) place { return p + place(name) + "\x00" }

func (p place) item(i int) place { return p.key(strconv.Itoa(i)) }

// keyOffsets finds where each key of a valid file first stands, which the decoder does not keep.
func keyOffsets(text []byte) map[place]int {
	finder := keyFinder{offsets: map[place]int{}, items: map[place]int{}}
	var parser unstable.Parser
	var table place
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			finder.value(finder.follow(table, node), node.Value())
		} else {
			table = finder.follow("", node)
		}
	}
	return finder.offsets
}

type keyFinder struct {
	offsets map[place]int
	items   map[place]int // how many tables each [[list]] has so far
}

func (f keyFinder) follow(at place, node *unstable.Node) place {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		at = at.key(string(part.Data))
		f.note(at, part)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			f.items[at]++
		}
		if count := f.items[at]; count > 0 {
			at = at.item(count - 1)
			f.note(at, part)
		}
	}
	return at
}

func (f keyFinder) note(at place, part *unstable.Node) {
	if _, seen := f.offsets[at]; !seen {
		f.offsets[at] = int(part.Raw.Offset)
	}
}

func (f keyFinder) value(at place, node *unstable.Node) {
	for i, children := 0, node.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			f.value(f.follow(at, child), child.Value())
		} else {
			f.value(at.item(i), child)
		}
	}
}
