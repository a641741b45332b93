package notebook

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func TestOnlyAWriterRaisesALabsFormat(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	asWorker := func(url string) (*Lab, error) { return CreateIn(url, t.TempDir()) }
	for name, c := range map[string]struct {
		location func(testing.TB) string
		write    func(string) (*Lab, error)
	}{
		"folder": {testing.TB.TempDir, Create},
		"bucket": {buckettest.URL, Create},
		"worker": {buckettest.URL, asWorker},
	} {
		t.Run(name, func(t *testing.T) {
			lab, err := c.write(c.location(t))
			require.NoError(t, err)
			requireFormat := func(format int) {
				header, err := readLabFile(lab.store, lab.Location)
				require.NoError(t, err)
				require.Equal(t, labFile{Format: format, ID: lab.ID}, header)
			}
			requireFormat(LabFormat)
			require.NoError(t, replace(lab.at(labFileName), labFile{Format: 1, ID: lab.ID}))
			_, err = Open(lab.Location)
			require.NoError(t, err)
			requireFormat(1)
			_, err = c.write(lab.Location)
			require.NoError(t, err)
			requireFormat(LabFormat)
		})
	}
}
