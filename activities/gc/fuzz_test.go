package gc

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAgesAndSizesReadBack(f *testing.F) {
	for _, text := range []string{"1w2.5d3h", "1.5 GiB", "0", "9223372036854775807B"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if age, err := ParseAge(text); err == nil {
			again, err := ParseAge(age.String())
			require.NoError(t, err)
			require.Equal(t, age, again)
		}
		if size, err := ParseSize(text); err == nil && size < 1<<53 { // sizes pass through a float
			again, err := ParseSize(fmt.Sprint(size, "B"))
			require.NoError(t, err)
			require.Equal(t, size, again)
		}
	})
}
