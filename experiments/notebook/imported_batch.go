package notebook

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

// batch is what one import added. It is streamed, since its text is as large as its trials.
type batch struct {
	Format   int       `json:"format"`
	Recorded time.Time `json:"recorded"`
	Source   string    `json:"source"`
	Trials   []Trial   `json:"trials"`
}

func (l *Lab) batchPath(name string, number int) string {
	return series[batch]{prefix: filepath.Join(l.experimentDir(name), "imported-")}.path(number)
}

// importedTrials gives the trials of all batches, and how many batches there are.
func (l *Lab) importedTrials(name string) (trials []Trial, batches int, err error) {
	for ; ; batches++ {
		one, err := readBatch(l.batchPath(name, batches+1))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return trials, batches, nil
		case err != nil:
			return nil, 0, err
		case batches == 0:
			trials = one.Trials
		default:
			trials = append(trials, one.Trials...)
		}
	}
}

func readBatch(path string) (one batch, err error) {
	file, err := os.Open(path)
	if err != nil {
		return one, err
	}
	if err = json.UnmarshalRead(file, &one, bulk); err != nil {
		err = damaged(path, err)
	}
	return one, errors.Join(err, file.Close())
}

func writeBatch(path, source string, trials []Trial) error {
	one := batch{Format: Format, Recorded: time.Now().UTC(), Source: source, Trials: trials}
	return streamOnce(path, func(w io.Writer) error { return json.MarshalWrite(w, one, bulk) })
}
