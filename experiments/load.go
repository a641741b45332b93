package experiments

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// File is a loaded experiment that can still point at the lines it came from.
type File struct {
	Experiment
	Notify Notify

	doc    *configfile.Doc
	named  []string               // the prompt and script files that it names, absolute
	drafts map[string]armDraft    // by arm
	files  map[string]*tasks.File // by task, also those that where dropped
	where  *vm.Program

	store        *filetree.Store // nil if the file is read only to list the files that it names
	importFolder func(dir string) (filetree.ID, error)
}

// Load reads an experiment file and its tasks, and puts their folders in store.
// The lab folder is kept out of every workspace. History is asked only if where
// or the design needs it. A mistake in any file is a *configfile.Error.
func Load(ctx context.Context, path string, store *filetree.Store, lab string, history History) (*File, error) {
	spec := defaultSpec()
	doc, err := configfile.Read(path, &spec)
	if err != nil {
		return nil, err
	}
	base := filepath.Base(path)
	f := &File{doc: doc, Notify: spec.notify(doc), Experiment: Experiment{
		Name:        cmp.Or(spec.Name, strings.TrimSuffix(base, filepath.Ext(base))),
		Question:    strings.TrimSpace(spec.Question),
		Seed:        spec.Seed,
		Snapshots:   spec.Snapshots,
		Concurrency: spec.Concurrency,
		Budget:      Budget(spec.Budget.Experiment),
		Design:      Design(spec.Design),
		Sandbox:     Sandbox{Kind: spec.Sandbox.Kind, Hidden: []string{doc.Absolute(base)}},
	}}
	f.store, f.importFolder = store, func(dir string) (filetree.ID, error) { return store.Import(ctx, filetree.Source{Dir: dir}) }
	if err := tasks.CheckName(f.Name); err != nil {
		return nil, doc.Errorf(configfile.At("name"), `%w, in the experiment's "name:"`, err)
	}
	if err := f.readSettings(spec); err != nil {
		return nil, err
	}
	private, neighbours := append([]string{lab}, f.named...), experimentsIn(filepath.Dir(path))
	importer := f.newImporter(private, neighbours)
	if err := f.importTasks(ctx, importer); err != nil {
		return nil, err
	}
	if err := f.importInstructions(ctx, importer); err != nil {
		return nil, err
	}
	if err := f.importDocs(ctx, slices.Concat(private, neighbours)); err != nil {
		return nil, err
	}
	if err := f.mirror(); err != nil {
		return nil, err
	}
	if err := f.screenTasks(history); err != nil {
		return nil, err
	}
	if err := f.setAttempts(spec.Attempts, history); err != nil {
		return nil, err
	}
	if trials := f.BlockCount() * len(f.Arms); trials > MaxTrials {
		return nil, doc.Errorf(configfile.At("attempts"), "its attempts, tasks and arms make %d trials, and the limit is %d; lower attempts, or split the experiment", trials, MaxTrials)
	}
	return f, nil
}

func (f *File) readSettings(spec experimentSpec) error {
	for _, read := range []func(experimentSpec) error{f.readSandbox, f.readLimits, f.readArms, f.readDesign, f.readTasks, f.readCostUnit, f.readPassEnv, f.dropUnusedInstalls, f.readFromTickets, f.readFlags, f.checkPrices} {
		if err := read(spec); err != nil {
			return err
		}
	}
	return nil
}

// readNamed reads a text file that the experiment refers to, and records it as private.
func (f *File) readNamed(written string, at configfile.Path) (string, error) {
	f.named = append(f.named, f.doc.Absolute(written))
	text, err := configfile.ReadText(f.doc.Resolve(written))
	if err != nil {
		return "", f.doc.Errorf(at, "%w", err)
	}
	return text, nil
}

// caselessNames detects names that differ only by case, which some file systems treat as the same.
type caselessNames map[string]string

// add records a name, and gives the earlier one that it clashes with, if any.
func (seen caselessNames) add(name string) (earlier string, clash bool) {
	key := strings.ToLower(name)
	earlier, clash = seen[key]
	seen[key] = name
	return earlier, clash
}

// Notify is the command to run when a run ends. It is not stored in the plan, so users may edit it freely.
type Notify struct {
	Command string // empty for none
	Dir     string // the experiment file's folder
}

// ReadNotify reads only the notify command from an experiment file.
func ReadNotify(path string) (Notify, error) {
	spec := defaultSpec()
	doc, err := configfile.Read(path, &spec)
	if err != nil {
		return Notify{}, err
	}
	return spec.notify(doc), nil
}

func (spec experimentSpec) notify(doc *configfile.Doc) Notify {
	return Notify{Command: spec.Notify, Dir: doc.Absolute(".")}
}
