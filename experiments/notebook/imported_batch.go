package notebook

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nightlab-dev/nightlab/internal/bucket"
)

// batchHeader is the first line of a file that holds what one import added, a trial to a line.
type batchHeader struct {
	Format   int       `json:"format"`
	Recorded time.Time `json:"recorded"`
	Source   string    `json:"source"`
	Trials   int       `json:"trials"`

	Summary importSummary `json:"summary,omitzero"`
}

func (l *Lab) batchPath(name string, number int) address {
	return l.experimentDir(name).join(fmt.Sprintf("imported-%d.jsonl", number))
}

// importedTrials gives the trials of all batches, and the batches' headers.
func (l *Lab) importedTrials(name string, into decoding) (trials []Trial, batches []batchHeader, err error) {
	for {
		path := l.batchPath(name, len(batches)+1)
		file, err := path.open()
		if errors.Is(err, fs.ErrNotExist) {
			return trials, batches, nil
		}
		if err != nil {
			return nil, nil, err
		}
		batches = append(batches, batchHeader{})
		trials, err = appendBatch(trials, &batches[len(batches)-1], file, into)
		if err = errors.Join(err, file.Close()); errors.Is(err, bucket.ErrUnreachable) {
			return nil, nil, err
		} else if err != nil {
			return nil, nil, damaged(path.String(), err)
		}
	}
}

func appendBatch(trials []Trial, header *batchHeader, r io.Reader, into decoding) ([]Trial, error) {
	decoder := jsontext.NewDecoder(r, bulk)
	if err := json.UnmarshalDecode(decoder, header); err != nil {
		return nil, err
	}
	trials = slices.Grow(trials, min(max(header.Trials, 0), MaxImportedTrials))
	for range header.Trials {
		trials = append(trials, Trial{})
		if err := json.UnmarshalDecode(decoder, into(&trials[len(trials)-1])); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

func writeBatch(path address, source string, summary importSummary, trials []Trial) error {
	return path.create(func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		encoder := jsontext.NewEncoder(buffered, bulk)
		err := json.MarshalEncode(encoder, batchHeader{Format: Format, Recorded: time.Now().UTC(), Source: source, Trials: len(trials), Summary: summary})
		for i := 0; err == nil && i < len(trials); i++ {
			err = json.MarshalEncode(encoder, &trials[i])
		}
		return errors.Join(err, buffered.Flush())
	})
}
