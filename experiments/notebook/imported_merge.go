package notebook

import (
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

type cellKey struct{ task, arm string }

func cellOf(trial *Trial) cellKey { return cellKey{trial.Task, trial.Arm} }

// cell is one arm on one task: what the lab holds, and what the source offers.
type cell struct {
	stored               []*Trial
	numbered, unnumbered []*Entry
}

// merger sorts a source's entries into the new, the known and the wrong.
type merger struct {
	Receipt
	name     string
	added    []Trial
	details  map[string]*io.SectionReader // by id
	problems Problems
}

func merge(name string, stored []Trial, entries []Entry) *merger {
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
	m := &merger{name: name, details: map[string]*io.SectionReader{}, added: make([]Trial, 0, max(0, len(entries)-len(stored)))}
	for _, c := range inOrder {
		m.mergeUnnumbered(c, m.mergeNumbered(c))
	}
	m.mergeIdentified(stored, identified)
	return m
}

// mergeNumbered matches by attempt, and gives the stored trials that no entry named.
func (m *merger) mergeNumbered(c *cell) (unclaimed []*Trial) {
	stored, seen := map[int]*Trial{}, map[int]*Entry{}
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
			unclaimed = append(unclaimed, trial)
		}
	}
	return unclaimed
}

func changedScore(old *Trial, entry *Entry) error {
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
func (m *merger) mergeUnnumbered(c *cell, unclaimed []*Trial) {
	differing, unclaimed := cancelOut(c.unnumbered, unclaimed, contentKey)
	fresh, unclaimed := cancelOut(differing, unclaimed, scoreKey)
	m.Known += len(c.unnumbered) - len(fresh)
	m.Revised += len(differing) - len(fresh)
	if len(fresh) > 0 && len(unclaimed) > 0 {
		m.problems.Add(fresh[0].Origin, fmt.Errorf("the score %s is new, and that of the stored %s, %s, is gone; stored trials never change, so import under a new name, or number further trials in an attempt column",
			scoreKey(&fresh[0].Trial), unclaimed[0].ID, scoreKey(unclaimed[0])))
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

// cancelOut pairs entries with trials of the same key, and gives what is left of each.
func cancelOut(entries []*Entry, trials []*Trial, key func(*Trial) string) (loneEntries []*Entry, loneTrials []*Trial) {
	if len(entries) == 0 || len(trials) == 0 {
		return entries, trials
	}
	waiting, paired := map[string][]*Trial{}, map[*Trial]bool{}
	for _, trial := range trials {
		k := key(trial)
		waiting[k] = append(waiting[k], trial)
	}
	for _, entry := range entries {
		if k := key(&entry.Trial); len(waiting[k]) > 0 {
			paired[waiting[k][0]], waiting[k] = true, waiting[k][1:]
		} else {
			loneEntries = append(loneEntries, entry)
		}
	}
	for _, trial := range trials {
		if !paired[trial] {
			loneTrials = append(loneTrials, trial)
		}
	}
	return loneEntries, loneTrials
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
func scoreKey(trial *Trial) string {
	if trial.Score == nil {
		return "empty"
	}
	return strconv.FormatFloat(math.Round(*trial.Score*1e8)/1e8, 'f', -1, 64)
}

func contentKey(trial *Trial) string {
	content := *trial
	content.ID, content.Attempt, content.Unpaired = "", 0, false
	return digest.Of(content)
}
