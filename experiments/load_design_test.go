package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStoredSequentialDesignKeepsWhatItBeganWith(t *testing.T) {
	for _, c := range []struct {
		stored        Design
		written, want Harm
	}{
		{Design{}, "", TestHarm},
		{Design{}, IgnoreHarm, IgnoreHarm},
		{Design{Kind: Sequential}, "", ""},
		{Design{Kind: Sequential}, IgnoreHarm, ""},
		{Design{Kind: Sequential}, TestHarm, TestHarm},
		{Design{Kind: Sequential, Harm: IgnoreHarm}, "", IgnoreHarm},
	} {
		f := File{Experiment: Experiment{Design: Design{Kind: Sequential, Harm: c.written}}}
		f.keepStoredDesign(Experiment{Design: c.stored})
		require.Equal(t, c.want, f.Design.Harm, c)
	}
}
