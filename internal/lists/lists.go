// Package lists holds the operations on slices that the standard library lacks.
package lists

// Map never returns nil, so that its result is a list in JSON.
func Map[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// Filter gives the items to keep, in a new slice.
func Filter[Item any](items []Item, keep func(Item) bool) []Item {
	var kept []Item
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy keeps the order within each group.
func GroupBy[Item any, Key comparable](items []Item, key func(Item) Key) map[Key][]Item {
	groups := map[Key][]Item{}
	for len(items) > 0 { // a run of equal keys at a time, which makes sorted input cheap
		k, run := key(items[0]), 1
		for run < len(items) && key(items[run]) == k {
			run++
		}
		groups[k], items = append(groups[k], items[:run]...), items[run:]
	}
	return groups
}

// OrEmpty turns nil, which is null in JSON, into an empty list.
func OrEmpty[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}
