package lemans

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// taskReader reads one task's folder, with the bench settings that apply to it.
type taskReader struct {
	reader
	settings
	instruction
	dir, variant string
}

func readTask(dir, variant string, bench, own value) (tasks.Foreign, error) {
	t := taskReader{dir: dir, variant: variant}
	var err error
	if t.instruction, err = readInstruction(t.in(instructionFile)); err != nil {
		return tasks.Foreign{}, err
	}
	t.settings = t.reader.settings(own)
	task := tasks.Foreign{Dir: dir, Path: t.front.File(), Private: []string{own.File()}}
	if bench.IsSet() {
		t.warnOfOwnAgent(t.settings.agent, new(reader).settings(bench).agent)
		task.Private = append(task.Private, bench.File(), tasksDir(bench))
	}
	if shared := t.settings.verifier.shared; shared != "" {
		task.Private = append(task.Private, shared)
	}
	t.addFrontMatter()
	task.Task = t.task()
	task.Task.Container, task.Context = t.container()
	task.Warnings = t.warnings()
	return task, t.Err()
}

func (t *taskReader) in(names ...string) string {
	return filepath.Join(append([]string{t.dir}, names...)...)
}

// names lists a folder of the task, which need not exist.
func (t *taskReader) names(folder string) []string {
	entries, err := os.ReadDir(t.in(folder))
	if err != nil && hostpath.IsDir(t.in(folder)) {
		t.Record(configfile.Errorf(t.in(folder), 0, "the folder cannot be listed: %v", err))
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// addFrontMatter applies the front matter on top of the bench's settings.
func (t *taskReader) addFrontMatter() {
	if overrides := t.front.Get("overrides"); overrides.Kind() != configfile.Absent {
		t.Failf(overrides, "overrides is not allowed in front matter; put those settings in a bench.yml in the task's folder")
	}
	t.section(t.front, "name", "description", "difficulty", "tags", "metadata", "environment", "multistep", "setup", "restore", "verifier")
	grading := &t.settings.verifier
	for _, key := range t.Mapping(t.front.Get("verifier")).Keys() {
		if key != "setup" {
			t.Failf(t.front.Get("verifier", key), "front matter may set only verifier.setup; put %.60q in a bench.yml in the task's folder", key)
		}
	}
	grading.setup = t.joined(grading.setup, t.reader.setup(t.front.Get("verifier", "setup")))
	if restore := t.front.Get("restore"); restore.Kind() != configfile.Absent {
		grading.restore = t.restore(restore)
	}
	t.settings.setup = t.joined(t.settings.setup, t.reader.setup(t.front.Get("setup"), "variants"))
	if variants := t.Mapping(t.front.Get("setup", "variants")); t.variant != "" {
		t.settings.setup = t.joined(t.settings.setup, t.reader.setup(variants.Get(t.variant)))
	}
}

func (t *taskReader) task() tasks.Task {
	t.checkVariant()
	setup, timeout := t.settings.setup, t.settings.environment.buildTimeout
	return tasks.Task{
		Name: t.name(), Tags: t.Texts(t.front.Get("tags")), Budget: t.settings.agent.budget, Base: 1,
		Network: tasks.Network{Setup: t.settings.environment.hosts, Agent: t.settings.agent.hosts, Checks: t.settings.verifier.hosts},
		Prepare: append(patchSteps(t.patches("environment", ""), timeout), setup.once("setup", timeout)...),
		Boot:    setup.again(timeout),
		Restore: t.settings.verifier.restore, Tickets: t.tickets(),
	}
}

func (t *taskReader) name() string {
	dir, err := filepath.Abs(t.dir)
	t.Record(err)
	name := cmp.Or(t.Text(t.front.Get("name")), filepath.Base(dir))
	if t.variant != "" {
		name += "+" + t.variant
	}
	if err := tasks.CheckName(name); err != nil {
		t.Failf(t.front.Get("name"), "%w", err)
	}
	return name
}

func (t *taskReader) tickets() []tasks.Ticket {
	prompts, err := t.prompts(t.Bool(t.front.Get("multistep")), t.addition())
	if err != nil {
		t.Record(err)
		return nil
	}
	t.checkNumbers(len(prompts))
	tickets := make([]tasks.Ticket, len(prompts))
	for i, prompt := range prompts {
		tickets[i] = tasks.Ticket{Prompt: prompt, Verifier: t.verifierOf(i+1, len(prompts))}
	}
	t.addSolutions(tickets)
	return tickets
}

// container gives the task's image, and the folder that it is built in.
func (t *taskReader) container() (tasks.Container, string) {
	environment := t.settings.environment
	container := tasks.Container{Workdir: environment.workdir, Limits: environment.limits, BuildTimeout: environment.buildTimeout}
	chosen := t.chosenImage()
	dockerfile := t.path(chosen.dockerfile)
	if varied := t.variantDockerfile(); varied != "" {
		dockerfile = varied
		t.refuseSiblingBase(varied)
	}
	switch {
	case dockerfile != "" && !hostpath.IsFile(dockerfile):
		t.Failf(chosen.dockerfile, "there is no file %s; write the Dockerfile's path relative to this file", dockerfile)
	case dockerfile != "":
		container.Dockerfile = filepath.Base(dockerfile)
		return container, filepath.Dir(dockerfile)
	case chosen.name.Text() == "":
		t.Failf(t.front, "the task has no image; set environment.image in bench.yml, or add %s", defaultDockerfile)
	default:
		if err := tasks.CheckImage(chosen.name.Text()); err != nil {
			t.Failf(chosen.name, "%w", err)
		}
		container.Image = chosen.name.Text()
	}
	return container, ""
}

func (t *taskReader) chosenImage() image {
	named, profiles := t.front.Get("environment"), t.settings.environment.profiles
	profile, known := profiles[t.Text(named)]
	switch own := hostpath.IsFile(t.in(defaultDockerfile)); {
	case named.IsSet() && own:
		t.Failf(named, "the task names a profile and has its own %s; remove one", defaultDockerfile)
	case named.IsSet() && !known:
		t.Failf(named, "the bench has no profile %.60q; %s", named.Text(), configfile.Suggest(named.Text(), slices.Sorted(maps.Keys(profiles))))
	case own:
		return image{dockerfile: t.front.WithText(defaultDockerfile)}
	case !named.IsSet():
		return t.settings.environment.image
	}
	return profile
}
