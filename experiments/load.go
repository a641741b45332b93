package experiments

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// File is a loaded experiment that can still point at the lines it came from.
type File struct {
	Experiment
	Notify Notify

	doc    *yamlfile.Doc
	named  []string               // the prompt and script files that it names, absolute
	drafts map[string]armDraft    // by arm
	files  map[string]*tasks.File // by task, also those that where dropped
	where  *vm.Program

	store        *filetree.Store // nil for a sibling, which is read only for the files that it names
	importFolder func(dir string) (filetree.ID, error)
}

// Load reads an experiment file and its tasks, and puts their folders in store.
// The lab folder is kept out of every workspace. History is asked only if where
// or the design needs it. A mistake in any file is a *yamlfile.Error.
func Load(ctx context.Context, path string, store *filetree.Store, lab string, history History) (*File, error) {
	spec := defaultSpec()
	doc, err := yamlfile.Read(path, &spec)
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
		return nil, doc.Errorf(yamlfile.At("name"), `%w, in the experiment's "name:"`, err)
	}
	if err := f.readSettings(spec); err != nil {
		return nil, err
	}
	if err := f.importTasks(ctx, store, slices.Concat([]string{lab, path}, f.named, experimentsIn(filepath.Dir(path)))); err != nil {
		return nil, err
	}
	if err := f.importDocs(ctx, store, slices.Concat([]string{lab}, f.named, experimentsIn(filepath.Dir(path)))); err != nil {
		return nil, err
	}
	if err := f.screenTasks(history); err != nil {
		return nil, err
	}
	if err := f.setAttempts(spec.Attempts, history); err != nil {
		return nil, err
	}
	if trials := f.BlockCount() * len(f.Arms); trials > MaxTrials {
		return nil, doc.Errorf(yamlfile.At("attempts"), "its attempts, tasks and arms make %d trials, and the limit is %d; lower attempts, or split the experiment", trials, MaxTrials)
	}
	return f, nil
}

func (f *File) readSettings(spec experimentSpec) error {
	for _, read := range []func(experimentSpec) error{f.readSandbox, f.readLimits, f.readArms, f.checkDesign, f.readTasks, f.readPassEnv, f.dropUnusedInstalls, f.readFromTickets, f.readFlags, f.checkPrices} {
		if err := read(spec); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readSandbox(spec experimentSpec) error {
	for i, written := range spec.Sandbox.ReadOnly {
		dir := f.doc.Absolute(written)
		if !hostpath.IsDir(dir) || written == "" {
			return f.doc.Errorf(yamlfile.At("sandbox", "read_only").Index(i), "%q is not a folder; name one, relative to this file", written)
		}
		f.Sandbox.ReadOnly = append(f.Sandbox.ReadOnly, dir)
	}
	slices.Sort(f.Sandbox.ReadOnly)
	f.Sandbox.ReadOnly = slices.Compact(f.Sandbox.ReadOnly)
	if f.Sandbox.Image = spec.Sandbox.Image; f.Sandbox.Image != "" {
		if err := tasks.CheckImage(f.Sandbox.Image); err != nil {
			return f.doc.Errorf(yamlfile.At("sandbox", "image"), "%w", err)
		}
	}
	return nil
}

// readNamed reads a text file that the experiment names at the given key.
func (f *File) readNamed(written string, at yamlfile.Path) (string, error) {
	f.named = append(f.named, f.doc.Absolute(written))
	text, err := yamlfile.ReadText(f.doc.Resolve(written))
	if err != nil {
		return "", f.doc.Errorf(at, "%w", err)
	}
	return text, nil
}

// foldedNames finds names that one file system or another would take for the same.
type foldedNames map[string]string

// add records a name, and gives the earlier one that it clashes with, if any.
func (seen foldedNames) add(name string) (earlier string, clash bool) {
	key := strings.ToLower(name)
	earlier, clash = seen[key]
	seen[key] = name
	return earlier, clash
}
