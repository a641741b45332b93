package imports

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type cellKey struct{ task, arm string }

func cellOf(trial *notebook.Trial) cellKey { return cellKey{trial.Task, trial.Arm} }

// cell is one arm on one task: what the lab holds, and what the source offers.
type cell struct {
	stored               []*notebook.Trial
	numbered, unnumbered []*Entry
}

// merger sorts a source's entries into new ones, stored ones, and conflicts.
type merger struct {
	Receipt
	name     string
	added    []notebook.Trial
	details  map[string]*io.SectionReader // by id
	problems Problems
}

func merge(name string, stored []notebook.Trial, entries []Entry) *merger {
	cells := map[cellKey]*cell{}
	var inOrder []*cell
	var identified []*Entry
	for i := range entries {
		entry := &entries[i]
		if entry.Source != nil {
			identified = append(identified, entry)
			continue
		}
		c := cells[cellOf(&entry.Trial)]
		if c == nil {
			c = new(cell)
			cells[cellOf(&entry.Trial)], inOrder = c, append(inOrder, c)
		}
		if entry.Unpaired {
			c.unnumbered = append(c.unnumbered, entry)
		} else {
			c.numbered = append(c.numbered, entry)
		}
	}
	for i := range stored {
		if c := cells[cellOf(&stored[i])]; c != nil {
			c.stored = append(c.stored, &stored[i])
		}
	}
	m := &merger{name: name, details: map[string]*io.SectionReader{}, added: make([]notebook.Trial, 0, max(0, len(entries)-len(stored)))}
	for _, c := range inOrder {
		m.mergeUnnumbered(c, m.mergeNumbered(c))
	}
	m.mergeIdentified(stored, identified)
	return m
}

// mergeNumbered matches by attempt, and gives the stored trials that no entry named.
func (m *merger) mergeNumbered(c *cell) (unmatched []*notebook.Trial) {
	stored, seen := map[int]*notebook.Trial{}, map[int]*Entry{}
	for _, trial := range c.stored {
		stored[trial.Attempt] = trial
	}
	for _, entry := range c.numbered {
		if first := seen[entry.Attempt]; first != nil {
			m.repeat(entry, first)
			continue
		}
		seen[entry.Attempt] = entry
		switch old := stored[entry.Attempt]; {
		case old == nil:
			m.add(entry)
		case scoreKey(old) != scoreKey(&entry.Trial):
			m.problems.Add(entry.Origin, changedScore(old, entry))
		default:
			m.Known++
			if contentKey(old) != contentKey(&entry.Trial) {
				m.Revised++
			}
		}
	}
	for _, trial := range c.stored {
		if seen[trial.Attempt] == nil {
			unmatched = append(unmatched, trial)
		}
	}
	return unmatched
}

func changedScore(old *notebook.Trial, entry *Entry) error {
	return fmt.Errorf("the score of %s is %s here, and %s in the lab; stored trials never change, so import under a new name",
		old.ID, scoreKey(&entry.Trial), scoreKey(old))
}

func (m *merger) repeat(entry, first *Entry) {
	if contentKey(&entry.Trial) == contentKey(&first.Trial) {
		m.Repeated++
		return
	}
	m.problems.Add(entry.Origin, fmt.Errorf("attempt %d of arm %q on task %q is also at %s, with other figures; remove or renumber one",
		entry.Attempt, entry.Arm, entry.Task, first.Origin))
}

// mergeUnnumbered matches by content and never by position, so that a sorted file adds nothing.
func (m *merger) mergeUnnumbered(c *cell, unmatched []*notebook.Trial) {
	differing, unmatched := dropMatching(c.unnumbered, unmatched, contentKey)
	fresh, unmatched := dropMatching(differing, unmatched, scoreKey)
	m.Known += len(c.unnumbered) - len(fresh)
	m.Revised += len(differing) - len(fresh)
	if len(fresh) > 0 && len(unmatched) > 0 {
		m.problems.Add(fresh[0].Origin, fmt.Errorf("the score %s is new, and that of the stored %s, %s, is gone; stored trials never change, so import under a new name, or number further trials in an attempt column",
			scoreKey(&fresh[0].Trial), unmatched[0].ID, scoreKey(unmatched[0])))
		return
	}
	last := 0
	for _, trial := range c.stored {
		last = max(last, trial.Attempt)
	}
	for _, entry := range c.numbered {
		last = max(last, entry.Attempt)
	}
	for i, entry := range fresh {
		numbered := *entry
		numbered.Attempt = last + 1 + i
		m.add(&numbered)
	}
}

// dropMatching pairs entries with trials of the same key, and gives what is left of each.
func dropMatching(entries []*Entry, trials []*notebook.Trial, key func(*notebook.Trial) string) (entriesLeft []*Entry, trialsLeft []*notebook.Trial) {
	if len(entries) == 0 || len(trials) == 0 {
		return entries, trials
	}
	waiting, paired := map[string][]*notebook.Trial{}, map[*notebook.Trial]bool{}
	for _, trial := range trials {
		k := key(trial)
		waiting[k] = append(waiting[k], trial)
	}
	for _, entry := range entries {
		if k := key(&entry.Trial); len(waiting[k]) > 0 {
			paired[waiting[k][0]], waiting[k] = true, waiting[k][1:]
		} else {
			entriesLeft = append(entriesLeft, entry)
		}
	}
	for _, trial := range trials {
		if !paired[trial] {
			trialsLeft = append(trialsLeft, trial)
		}
	}
	return entriesLeft, trialsLeft
}

func (m *merger) add(entry *Entry) {
	trial := entry.Trial
	trial.ID = importedID(m.name, &trial)
	if entry.Details != nil {
		m.details[trial.ID] = entry.Details
	}
	m.added = append(m.added, trial)
	m.Added++
	if trial.Score == nil {
		m.Invalid++
	}
}

// scoreKey keeps 8 decimals, since a spreadsheet drops the last digits when it saves.
func scoreKey(trial *notebook.Trial) string {
	if trial.Score == nil {
		return "empty"
	}
	return strconv.FormatFloat(math.Round(*trial.Score*1e8)/1e8, 'f', -1, 64)
}

func contentKey(trial *notebook.Trial) string {
	content := *trial
	content.ID, content.Attempt, content.Unpaired = "", 0, false
	return digest.Of(content)
}

func importedID(experiment string, trial *notebook.Trial) string {
	return experiments.TrialID{Experiment: experiment, Task: idPart(trial.Task), Arm: idPart(trial.Arm), Attempt: trial.Attempt}.String()
}

// idPart escapes, as in a URL, what would make an id ambiguous or impossible to copy from a terminal.
func idPart(name string) string {
	var part strings.Builder
	for _, r := range name {
		if r != '/' && r != '%' && unicode.IsPrint(r) {
			part.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&part, "%%%02X", b)
		}
	}
	return part.String()
}

// mergeIdentified matches entries by their source's id. A conflict leaves out only that trial.
func (m *merger) mergeIdentified(stored []notebook.Trial, entries []*Entry) {
	if len(entries) == 0 {
		return
	}
	earlier := make([]*notebook.Trial, 0, len(stored)+len(m.added))
	for _, group := range [][]notebook.Trial{stored, m.added} {
		for i := range group {
			earlier = append(earlier, &group[i])
		}
	}
	fresh := m.withoutKnown(earlier, entries)
	m.separate(taskAxis, earlier, fresh)
	m.separate(armAxis, earlier, fresh)
	m.number(earlier, fresh)
	for _, entry := range fresh {
		m.add(entry)
	}
}

func (m *merger) withoutKnown(stored []*notebook.Trial, entries []*Entry) (fresh []*Entry) {
	known, seen := map[[2]string]*notebook.Trial{}, map[[2]string]*Entry{}
	for _, trial := range stored {
		if trial.Source != nil {
			known[trial.Source.Key()] = trial
		}
	}
	for _, entry := range entries {
		key := entry.Source.Key()
		switch old, first := known[key], seen[key]; {
		case first != nil && scoreKey(&first.Trial) == scoreKey(&entry.Trial):
			m.Repeated++
		case first != nil:
			m.Refused = append(m.Refused, fmt.Sprintf("%s: the same trial is at %s, with another score; remove one", entry.Origin, first.Origin))
		case old == nil:
			seen[key], fresh = entry, append(fresh, entry)
		case scoreKey(old) != scoreKey(&entry.Trial):
			m.Refused = append(m.Refused, fmt.Sprintf("%s: %v", entry.Origin, changedScore(old, entry)))
		default:
			seen[key] = entry
			m.Known++
		}
	}
	return fresh
}

// number keeps a source's attempt where it is free. Other trials follow the last, and are in no block.
func (m *merger) number(stored []*notebook.Trial, fresh []*Entry) {
	type place struct {
		cellKey
		attempt int
	}
	taken, last := map[place]bool{}, map[cellKey]int{}
	take := func(trial *notebook.Trial) {
		key := cellOf(trial)
		taken[place{key, trial.Attempt}], last[key] = true, max(last[key], trial.Attempt)
	}
	for _, trial := range stored {
		take(trial)
	}
	for _, entry := range fresh {
		if key := cellOf(&entry.Trial); entry.Unpaired && entry.Attempt == 0 || taken[place{key, entry.Attempt}] {
			entry.Attempt, entry.Unpaired = last[key]+1, true
		}
		take(&entry.Trial)
	}
}

// axis is a trial's task or its arm.
type axis struct {
	kind   string
	name   func(*notebook.Trial) *string
	digest func(*notebook.Provenance) string
	// Within one scope, a name may have only one digest. An arm's scope is a task,
	// since its digest may cover settings that differ from one set of tasks to another.
	scope func(*notebook.Trial) string
}

var (
	taskAxis = axis{"task", func(t *notebook.Trial) *string { return &t.Task }, func(p *notebook.Provenance) string { return p.TaskDigest }, func(*notebook.Trial) string { return "" }}
	armAxis  = axis{"arm", func(t *notebook.Trial) *string { return &t.Arm }, func(p *notebook.Provenance) string { return p.ArmDigest }, func(t *notebook.Trial) string { return t.Task }}
)

type version struct{ name, digest string }

func (a axis) version(trial *notebook.Trial) version {
	if trial.Source == nil {
		return version{name: *a.name(trial)}
	}
	return version{*a.name(trial), a.digest(trial.Source)}
}

// separate renames the trials whose name already belongs to another digest, to NAME@HASH.
func (m *merger) separate(a axis, stored []*notebook.Trial, fresh []*Entry) {
	owners, pooled := map[[2]string]string{}, map[string][]string{}
	record := func(trial *notebook.Trial) {
		if v := a.version(trial); v.digest != "" {
			owners[[2]string{v.name, a.scope(trial)}] = v.digest
			if !slices.Contains(pooled[v.name], v.digest) {
				pooled[v.name] = append(pooled[v.name], v.digest)
			}
		}
	}
	for _, trial := range stored {
		record(trial)
	}
	groups := lists.GroupBy(fresh, func(entry *Entry) version { return a.version(&entry.Trial) })
	for _, entry := range fresh {
		v := a.version(&entry.Trial)
		group := groups[v]
		if delete(groups, v); v.digest == "" || group == nil {
			continue
		}
		name, renamed := v.name, v.name+"@"+digest.Of(v.digest)[:6]
		if pooled[renamed] != nil || slices.ContainsFunc(group, func(e *Entry) bool {
			owner := owners[[2]string{v.name, a.scope(&e.Trial)}]
			return owner != "" && owner != v.digest
		}) {
			name = renamed
			m.Notes = append(m.Notes, fmt.Sprintf("%s %s has more than one digest in its source; the trials with %.16s are kept apart, as %s", a.kind, v.name, v.digest, name))
		} else if len(pooled[name]) == 1 && pooled[name][0] != v.digest {
			m.Notes = append(m.Notes, fmt.Sprintf("warning: %s %s ran with other settings on some tasks than on others; it counts as one %[1]s", a.kind, name))
		}
		for _, member := range group {
			*a.name(&member.Trial) = name
			record(&member.Trial)
		}
	}
}
