package notebook

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// importSummary is what other experiments' reports need to know of an imported one, so that they read none
// of its trials. Each batch's header has one for all the trials so far, unless an earlier release wrote it.
type importSummary struct {
	Arms   map[string]importedArm `json:"arms,omitempty"`
	Shared []Shared               `json:"shared,omitempty"`
}

type importedArm struct {
	Settings string `json:"settings,omitempty"` // a digest of what its source recorded
	Scripted bool   `json:"scripted,omitempty"`
	Tasks    int    `json:"tasks"` // with a score
}

// Shared names another experiment that holds some of an import's trials.
type Shared struct {
	Experiment string   `json:"experiment"`
	Arms       []string `json:"arms"`
	Identical  bool     `json:"identical,omitempty"` // as in Repeats
}

func (l *Lab) summarise(planned experiments.Experiment, stored, added []Trial) (importSummary, error) {
	sheet, summary := sheetOf(true, stored, added), importSummary{Arms: map[string]importedArm{}}
	for name, column := range sheet.arms {
		arm := importedArm{Settings: settingsOf(column.trials[0]), Scripted: column.trials[0].Scripted}
		for _, cell := range column.cells {
			if slices.ContainsFunc(cell, func(t *Trial) bool { return t.Score != nil }) {
				arm.Tasks++
			}
		}
		summary.Arms[name] = arm
	}
	others, err := l.outlines(planned.Name)
	for _, other := range others {
		if !other.meets(planned) {
			continue
		}
		trials, err := l.trialsOf(other.name)
		if err := unlessDamaged(err); err != nil {
			return summary, err
		}
		if repeats := sheet.Repeats(sheetOf(other.imported(), trials)); len(repeats.ByArm) > 0 {
			summary.Shared = append(summary.Shared, Shared{other.name, slices.Sorted(maps.Keys(repeats.ByArm)), repeats.Identical})
		}
	}
	return summary, err
}

// settingsOf gives an exported arm its own digest. Another tool's may leave out what the arm's name says.
func settingsOf(t *Trial) string {
	switch {
	case t.Source == nil || t.Source.ArmDigest == "":
		return ""
	case t.Source.Tool == ownTool:
		return t.Source.ArmDigest
	}
	return digest.Of([]string{t.Source.Tool, t.Arm, t.Source.ArmDigest})
}

// meets reports whether the two have the name of an arm and of a task in common.
func (o *outline) meets(planned experiments.Experiment) bool {
	latest := o.latest()
	tasks := lists.GroupBy(latest.Tasks, func(t outlineTask) string { return t.Name })
	return slices.ContainsFunc(planned.ArmNames(), latest.has) && slices.ContainsFunc(planned.TaskNames(), func(name string) bool { return tasks[name] != nil })
}

func (l *Lab) trialsOf(name string) ([]Trial, error) {
	experiment, err := l.Experiment(name)
	if err != nil {
		return nil, err
	}
	return experiment.Trials()
}

// lastHeader gives the header of the latest batch, and how many batches there are.
func (l *Lab) lastHeader(name string) (header batchHeader, batches int, err error) {
	for ; ; batches++ {
		file, err := l.batchPath(name, batches+1).open()
		if err != nil {
			return header, batches, unless(fs.ErrNotExist, err)
		}
		header = batchHeader{}
		if err := errors.Join(json.UnmarshalDecode(jsontext.NewDecoder(file, bulk), &header), file.Close()); err != nil {
			return header, batches, err
		}
	}
}
