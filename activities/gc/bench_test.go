package gc

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

var benchTrials = flag.Int("trials", 5000, "the size of BenchmarkCollect's lab")

// BenchmarkCollect frees half of a lab whose trials have 20 objects each.
func BenchmarkCollect(b *testing.B) {
	for range b.N {
		b.StopTimer()
		l := inFolder(b)
		l.register(planOf(*benchTrials))
		for attempt := 1; attempt <= *benchTrials; attempt++ {
			forge(b, l.Dir, attempt)
		}
		b.StartTimer()
		require.Len(b, l.collect(Job{OlderThan: new(day)}).Trials, *benchTrials/2)
		b.StopTimer()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}

// forge writes a trial's files directly, since syncing each would take far longer than gc.
func forge(b *testing.B, dir string, attempt int) {
	object := func(text string) string {
		ref := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		require.NoError(b, os.WriteFile(filepath.Join(dir, "objects/objects", ref), []byte(text), 0o400))
		return ref
	}
	var snapshot string
	for depth := range 4 {
		var listing strings.Builder
		for n := range 4 {
			fmt.Fprintf(&listing, "f 644 9 0 %d\x00%s\x00", n, object(fmt.Sprint(attempt, depth, n)))
		}
		snapshot = object(fmt.Sprintf("%sd 755 0 0 sub\x00%s\x00", &listing, snapshot))
	}
	ticket := notebook.Ticket{Number: 1, After: filetree.ID(snapshot)}
	record, err := json.Marshal(notebook.Record{Tickets: []notebook.Ticket{ticket}, Trial: notebook.Trial{
		Task: "t", Arm: "control", Attempt: attempt, Score: new(1.0), Ended: time.Now().Add(-time.Duration(1-attempt%2) * 2 * day),
	}})
	require.NoError(b, err)
	key := fmt.Sprint("t.control.", attempt)
	put(b, filepath.Join(dir, "experiments/e/trials", key+".json"), string(record))
	put(b, filepath.Join(dir, "experiments/e/work", key, "ticket-1.json"), fmt.Sprintf(`{"number": 1, "after": %q}`, snapshot))
	put(b, filepath.Join(dir, "experiments/e/work", key, "ticket-1.jsonl"), fmt.Sprintf(`{"format": 1, "event": "snapshot", "snapshot": %q}`+"\n", snapshot))
}
