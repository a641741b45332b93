package agents

import (
	"cmp"
	"strconv"
)

// Sizes are a model's limits, in tokens. 0 is unknown.
type Sizes struct {
	Context int `yaml:"context"`
	Output  int `yaml:"output"`
}

// SizesFor gives the sizes that the program is told, from those that are known of its model.
func (a Adapter) SizesFor(known Sizes) Sizes {
	told := Sizes{Context: cmp.Or(known.Context, a.UsualSizes.Context), Output: known.Output}
	if told.Context == 0 {
		return told
	}
	// Programs keep room for a whole reply, and would compact at every turn if that left little for the conversation.
	told.Output = min(cmp.Or(known.Output, min(a.UsualSizes.Output, told.Context/4)), told.Context/2)
	return told
}

// sizeText is empty for an unknown size.
func sizeText(tokens int) string {
	if tokens == 0 {
		return ""
	}
	return strconv.Itoa(tokens)
}
