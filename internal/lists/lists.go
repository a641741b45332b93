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
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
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
