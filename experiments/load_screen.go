package experiments

import (
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// screenTasks lets history choose among the tasks: first by where, then by design.screen.
func (f *File) screenTasks(history History) error {
	if f.Screening.Where == "" && !f.Design.Screen {
		return nil
	}
	if err := f.recall(history); err != nil {
		return err
	}
	listed := f.TaskNames()
	if f.Screening.Where != "" {
		if err := f.selectTasks(" (`nightlab tasks` shows their history)"); err != nil {
			return err
		}
	}
	if f.Design.Screen {
		if err := f.dropUninformative(); err != nil {
			return err
		}
	}
	kept := f.TaskNames()
	for _, name := range listed {
		if _, found := slices.BinarySearch(kept, name); !found {
			f.Screening.LeftOut = append(f.Screening.LeftOut, name)
		}
	}
	return nil
}

// recall gives each task the history that it had when the experiment first saw it.
func (f *File) recall(history History) error {
	stored, err := history.Stored(f.Name)
	if err != nil {
		return err
	}
	if stored.Screening.Where == f.Screening.Where {
		f.Screening.Seen = stored.Screening.Seen
	}
	if !slices.ContainsFunc(f.Tasks, func(task tasks.Task) bool { return f.Screening.Seen[task.Name].Label == "" }) {
		return nil
	}
	current, err := history.Tasks(f.Experiment)
	if err != nil {
		return err
	}
	maps.Copy(current, f.Screening.Seen)
	f.Screening.Seen = current
	return nil
}

func (f *File) dropUninformative() error {
	var kept []tasks.Task
	for _, task := range f.Tasks {
		if label := f.Screening.Seen[task.Name].Label; label == "floor" || label == "ceiling" {
			f.Screening.Uninformative = append(f.Screening.Uninformative, task.Name)
		} else {
			kept = append(kept, task)
		}
	}
	if len(kept) == 0 {
		return f.doc.Errorf(yamlfile.At("design", "screen"),
			"screening leaves no task: history puts all %d at the floor or the ceiling (`nightlab tasks` shows it); add tasks, or remove screen", len(f.Tasks))
	}
	f.Tasks = kept
	return nil
}
