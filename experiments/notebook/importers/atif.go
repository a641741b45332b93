package importers

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript/atif"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

var atifReader = reader{recognizes: func(f *file) bool { return atif.Is(f.json) || isATIFLines(f) }, read: readATIF}

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func isATIFLines(f *file) bool {
	kind := f.json.Get("type").Str
	return (kind == "meta" || kind == "event") && strings.Contains(strings.ToLower(f.head+f.name), "atif")
}

func readATIF(f *file, add func(trial)) error {
	if isATIFLines(f) {
		return errors.New("ATIF 2, with a record a line, is a draft and not supported; write ATIF-v1.x")
	}
	if err := validJSON(f.json.Raw); err != nil {
		return err
	}
	run, err := f.run(f.name, f.json)
	if err != nil {
		return err
	}
	// Session ids can be shared, and a trajectory id is unique only among its siblings, so only a UUID is trusted.
	id := f.json.Get("trajectory_id").Str
	if !uuid.MatchString(id) {
		id = digest.Of(f.json.Get("@ugly").Raw)
	}
	add(trial{
		Trial: notebook.Trial{
			Task: cmp.Or(run.Label.Task, taskOfFile(f.path)), Arm: cmp.Or(run.Label.Arm, armName(run.Agent.Name, run.Agent.Model)),
			Agent: strings.TrimSpace(run.Agent.Name + " " + run.Agent.Version), Cause: "a trajectory holds no score",
			Source: &notebook.Provenance{Tool: "atif", ID: id},
		},
		started: run.Started,
		tickets: []ticket{{transcript: run.Transcript, totals: run.Totals}},
	})
	return nil
}

// taskOfFile names a task after the file, or after its folder if the file is just called trajectory.
func taskOfFile(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	whole, err := filepath.Abs(path)
	if err != nil || name != "trajectory" {
		return name
	}
	dir := filepath.Dir(whole)
	if filepath.Base(dir) == "agent" {
		dir = filepath.Dir(dir)
	}
	return filepath.Base(dir)
}

func (f *file) run(name string, document gjson.Result) (atif.Run, error) {
	run, err := atif.Read(name, document, f.document)
	for _, fault := range run.Faults {
		f.fault(fault)
	}
	if len(run.Missing) > 0 {
		f.note("sub-agents' files are missing (%d, such as %s); their use counts only if the totals hold it", len(run.Missing), run.Missing[0])
	}
	return run, err
}

// conversation adds the trajectory in the named file to a ticket, if that file exists. The ticket keeps the totals that it has.
func (f *file) conversation(name string, t *ticket) {
	document, err := f.document(name)
	if !f.optional(err) {
		return
	}
	run, err := f.run(name, document)
	if err != nil {
		f.fault(fmt.Errorf("%s: %w", name, err))
		return
	}
	t.transcript, t.totals = run.Transcript, t.totals.Or(run.Totals)
}
