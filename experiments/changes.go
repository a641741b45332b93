package experiments

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// MaxChanges is the most changes in one experiment. A ChangeSet has a bit for each.
const MaxChanges = 50

// The names that an experiment of changes gives its arms. No change may have them.
const (
	NoChanges = "control" // the settings that all trials share; it never runs
	Drawn     = "drawn"   // has the changes that were drawn for its block
	Mirror    = "mirror"  // has exactly the others
)

// Changes are on/off differences that are tested together. Each block is a mirrored pair of trials.
type Changes struct {
	Base    Arm    `json:"base"`
	Each    []Arm  `json:"each"`              // Base with one change, named after it, in the file's order
	Ablated string `json:"ablated,omitempty"` // the file whose sections they are, as the experiment names it
}

// Names lists the changes in their order.
func (c *Changes) Names() []string {
	return lists.Map(c.Each, func(change Arm) string { return change.Name })
}

// ChangeSet has bit n set if change number n is on.
type ChangeSet uint64

// Has reports whether a change is on.
func (s ChangeSet) Has(change int) bool { return s>>change&1 == 1 }

// Settings lists arms that together have every setting that a trial can have. The control is first.
func (e Experiment) Settings() []Arm {
	if e.Changes == nil || e.Changes.Each == nil { // while it is loaded
		return e.Arms
	}
	return append([]Arm{e.Changes.Base}, e.Changes.Each...)
}

// DrawnFor gives the changes of a block's Drawn trial. Each is decided by its own seeded coin.
func (e Experiment) DrawnFor(block Block) (drawn ChangeSet) {
	if e.Changes == nil {
		return 0
	}
	for n, change := range e.Changes.Each {
		coin := sha256.Sum256(fmt.Append(nil, e.Seed, "/", block.Attempt, "/", block.Task, "/", change.Name))
		drawn |= ChangeSet(coin[0]&1) << n
	}
	return drawn
}

// ChangesOf lists the changes that a trial has.
func (e Experiment) ChangesOf(id TrialID) (on []Arm) {
	if e.Changes == nil {
		return nil
	}
	drawn := e.DrawnFor(Block{Task: id.Task, Attempt: id.Attempt})
	for n, change := range e.Changes.Each {
		if drawn.Has(n) == (id.Arm == Drawn) {
			on = append(on, change)
		}
	}
	return on
}

// Sum gives the arm that has all of these changes.
func (c *Changes) Sum(name string, on []Arm) Arm {
	sum := c.Base
	for _, change := range on {
		sum = sum.plus(c.Base, change)
	}
	sum.Name = name
	return sum
}

// sides gives the two arms of every block. Their digests cover all the changes, so their trials are pooled with no others.
func (c *Changes) sides() []Arm {
	all := lists.Map(c.Each, func(change Arm) string { return change.Name + "/" + change.Digest() })
	return lists.Map([]string{Drawn, Mirror}, func(name string) Arm {
		side := c.Base
		side.Name, side.Side = name, digest.Of(append([]string{name}, all...))
		return side
	})
}

// plus adds to the arm what changed has and base lacks. Texts are appended, lists are joined, and other values are replaced.
func (a Arm) plus(base, changed Arm) Arm {
	a.Model = replaced(a.Model, base.Model, changed.Model)
	a.Notes = replaced(a.Notes, base.Notes, changed.Notes)
	a.CommandTimeout = replaced(a.CommandTimeout, base.CommandTimeout, changed.CommandTimeout)
	a.TrimContext = replaced(a.TrimContext, base.TrimContext, changed.TrimContext)
	a.Prompt = Prompt{
		System:  replaced(a.Prompt.System, base.Prompt.System, changed.Prompt.System),
		Prepend: appended(a.Prompt.Prepend, base.Prompt.Prepend, changed.Prompt.Prepend),
		Append:  appended(a.Prompt.Append, base.Prompt.Append, changed.Prompt.Append),
	}
	a.Tools, a.Verify, a.Rules = inToolOrder(joined(a.Tools, changed.Tools)), joined(a.Verify, changed.Verify), joined(a.Rules, changed.Rules)
	a.Toolbox, a.Instructions = a.Toolbox.plus(changed.Toolbox), a.Instructions.plus(base.Instructions, changed.Instructions)
	if a.Docs == nil || changed.Docs == nil || reflect.DeepEqual(a.Docs, base.Docs) {
		a.Docs = replaced(a.Docs, base.Docs, changed.Docs)
	} else {
		docs := a.Docs.settings()
		if base.Docs != nil {
			docs = replaced(docs, base.Docs.settings(), changed.Docs.settings())
		}
		docs.Tiers, a.Docs = joined(a.Docs.Tiers, changed.Docs.Tiers), &docs
	}
	return a
}

// settings is all but the tiers.
func (d Docs) settings() Docs {
	d.Tiers = nil
	return d
}

func (t Toolbox) plus(other Toolbox) Toolbox {
	return Toolbox{
		Skills:   sortedBy(joined(t.Skills, other.Skills), func(s Skill) string { return s.Name }),
		Files:    sortedBy(joined(t.Files, other.Files), func(f GivenFile) string { return f.Path }),
		Commands: sortedBy(joined(t.Commands, other.Commands), func(c CommandTool) string { return c.Name }),
		Servers:  sortedBy(joined(t.Servers, other.Servers), func(s Server) string { return s.Name }),
	}
}

func (i Instructions) plus(base, changed Instructions) Instructions {
	if reflect.DeepEqual(i, base) || reflect.DeepEqual(changed, base) {
		return replaced(i, base, changed)
	}
	i.Files = maps.Clone(i.Files)
	for name, text := range changed.Files {
		i.Files[name] = appended(i.Files[name], base.Files[name], text)
	}
	return i
}

func replaced[Value any](sum, base, changed Value) Value {
	if reflect.DeepEqual(base, changed) {
		return sum
	}
	return changed
}

// appended adds to sum, as a new paragraph, what changed has after base.
func appended(sum, base, changed string) string {
	return paragraphs(sum, strings.TrimPrefix(changed, strings.TrimRight(base, "\n")))
}

func paragraphs(first, second string) string {
	if second = strings.TrimLeft(second, "\n"); first == "" || second == "" {
		return first + second
	}
	return strings.TrimRight(first, "\n") + "\n\n" + second
}

// joined adds the items that sum does not have yet.
func joined[Item any](sum, more []Item) []Item {
	return slices.Concat(sum, lists.Filter(more, func(item Item) bool {
		return !slices.ContainsFunc(sum, func(had Item) bool { return reflect.DeepEqual(had, item) })
	}))
}

func sortedBy[Item any](items []Item, name func(Item) string) []Item {
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(name(a), name(b)) })
	return items
}
