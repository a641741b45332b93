package notebook

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Provenance is how another tool identified a trial. Its digests are opaque, and may be empty.
type Provenance struct {
	Tool       string `json:"tool"`
	ID         string `json:"id"`
	TaskDigest string `json:"task_digest,omitempty"`
	ArmDigest  string `json:"arm_digest,omitempty"`
}

func (p *Provenance) key() [2]string { return [2]string{p.Tool, p.ID} }

// mergeIdentified matches entries by their source's id. A conflict costs only its own trial.
func (m *merger) mergeIdentified(stored []Trial, entries []*Entry) {
	if len(entries) == 0 {
		return
	}
	earlier := make([]*Trial, 0, len(stored)+len(m.added))
	for _, group := range [][]Trial{stored, m.added} {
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

func (m *merger) withoutKnown(stored []*Trial, entries []*Entry) (fresh []*Entry) {
	known, seen := map[[2]string]*Trial{}, map[[2]string]*Entry{}
	for _, trial := range stored {
		if trial.Source != nil {
			known[trial.Source.key()] = trial
		}
	}
	for _, entry := range entries {
		key := entry.Source.key()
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
func (m *merger) number(stored []*Trial, fresh []*Entry) {
	type place struct {
		cellKey
		attempt int
	}
	taken, last := map[place]bool{}, map[cellKey]int{}
	take := func(trial *Trial) {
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

// axis is one of the two names of a trial.
type axis struct {
	kind   string
	name   func(*Trial) *string
	digest func(*Provenance) string
	// ground is where two digests of one name must not meet. An arm's digest may cover
	// settings that belong to a set of tasks, so it is split only if they meet on a task.
	ground func(*Trial) string
}

var (
	taskAxis = axis{"task", func(t *Trial) *string { return &t.Task }, func(p *Provenance) string { return p.TaskDigest }, func(*Trial) string { return "" }}
	armAxis  = axis{"arm", func(t *Trial) *string { return &t.Arm }, func(p *Provenance) string { return p.ArmDigest }, func(t *Trial) string { return t.Task }}
)

type version struct{ name, digest string }

func (a axis) version(trial *Trial) version {
	if trial.Source == nil {
		return version{name: *a.name(trial)}
	}
	return version{*a.name(trial), a.digest(trial.Source)}
}

// separate leaves a name to the digest that had it first, and calls the others NAME@MARK.
func (m *merger) separate(a axis, stored []*Trial, fresh []*Entry) {
	holders, pooled := map[[2]string]string{}, map[string][]string{}
	hold := func(trial *Trial) {
		if v := a.version(trial); v.digest != "" {
			holders[[2]string{v.name, a.ground(trial)}] = v.digest
			if !slices.Contains(pooled[v.name], v.digest) {
				pooled[v.name] = append(pooled[v.name], v.digest)
			}
		}
	}
	for _, trial := range stored {
		hold(trial)
	}
	groups := lists.GroupBy(fresh, func(entry *Entry) version { return a.version(&entry.Trial) })
	for _, entry := range fresh {
		v := a.version(&entry.Trial)
		group := groups[v]
		if delete(groups, v); v.digest == "" || group == nil {
			continue
		}
		name, marked := v.name, v.name+"@"+digest.Of(v.digest)[:6]
		if pooled[marked] != nil || slices.ContainsFunc(group, func(e *Entry) bool {
			holder := holders[[2]string{v.name, a.ground(&e.Trial)}]
			return holder != "" && holder != v.digest
		}) {
			name = marked
			m.Notes = append(m.Notes, fmt.Sprintf("%s %s has more than one digest in its source; the trials with %.16s are kept apart, as %s", a.kind, v.name, v.digest, name))
		} else if len(pooled[name]) == 1 && pooled[name][0] != v.digest {
			m.Notes = append(m.Notes, fmt.Sprintf("warning: %s %s ran with other settings on some tasks than on others; it counts as one %[1]s", a.kind, name))
		}
		for _, member := range group {
			*a.name(&member.Trial) = name
			hold(&member.Trial)
		}
	}
}
