package report

// each never returns nil, so that its result is a list in JSON.
func each[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func filter[Item any](items []Item, keep func(Item) bool) []Item {
	var kept []Item
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func groupBy[Item any, Key comparable](items []Item, key func(Item) Key) map[Key][]Item {
	groups := map[Key][]Item{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// list turns nil, which is null in JSON, into an empty list.
func list[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}

// when returns the value if it is known, else nil.
func when[Value any](value *Value, known bool) *Value {
	if known {
		return value
	}
	return nil
}
