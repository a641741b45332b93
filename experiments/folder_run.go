package experiments

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// FolderRun is how to run a task, a folder of tasks or a bench that has no
// experiment file. Zero means the bench's setting, or else the default.
type FolderRun struct {
	Name, Agent, Sandbox  string
	Models, PassEnv       []string
	Attempts, Concurrency int
}

// IsFolder reports whether a path, which may end in #VARIANT, names a folder.
func IsFolder(path string) bool {
	dir, _ := cutVariant(path, filepath.Clean)
	return hostpath.IsDir(dir)
}

// Write generates an experiment file for the run, under lab. It returns the file's path and,
// if the bench's own agent is used, the bench's note about it.
func (r FolderRun) Write(path, lab string) (file, note string, err error) {
	dir, variant := cutVariant(path, filepath.Clean)
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	entry, bench, err := folderEntry(dir)
	if err != nil {
		return "", "", err
	}
	if r.Agent != "" && r.Agent != bench.Agent {
		bench.Note = ""
	}
	if variant != "" {
		entry += "#" + variant
	}
	text, firstArm, err := r.text(entry, bench)
	if err != nil {
		return "", "", err
	}
	name := cmp.Or(r.Name, asName(filepath.Base(dir)+"-"+variant)+"-"+firstArm)
	if err := tasks.CheckName(name); err != nil {
		return "", "", badinput.Errorf("--name: %w", err)
	}
	// The path depends on the content, so `check` with other flags cannot overwrite a run's file.
	file = filepath.Join(lab, "generated", digest.Of(text)[:12], name+".yaml")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", "", err
	}
	return file, bench.Note, os.WriteFile(file, []byte(text), 0o600)
}

// folderEntry returns the "tasks:" entry for dir, and the settings of the bench that dir is or is inside.
func folderEntry(dir string) (entry string, settings tasks.Bench, err error) {
	entry = dir
	found, err := tasksAt(dir, "")
	if err == nil && len(found) == 0 {
		entry = filepath.Join(globEscapes.Replace(dir), "*")
		if children, _ := filepath.Glob(entry); !slices.ContainsFunc(children, isTask) {
			err = badinput.Errorf("%s is not a task, a folder of tasks or a bench; name one of those, or an experiment file", dir)
		}
	}
	// dir may be a task of a bench, the bench's tasks folder, or the bench itself.
	for _, above := range []string{"../..", "..", "."} {
		if bench, _ := benchAt(filepath.Join(dir, above)); bench != nil {
			settings = *bench
		}
	}
	return entry, settings, err
}

func isTask(dir string) bool {
	_, found := taskAt(dir, "")
	return found
}

func (r FolderRun) text(entry string, bench tasks.Bench) (text, firstArm string, err error) {
	var lines strings.Builder
	line := func(key, value string, wanted bool) {
		if wanted {
			lines.WriteString(key + ": " + value + "\n")
		}
	}
	agent, models := cmp.Or(r.Agent, bench.Agent), r.Models
	if len(models) > 0 && r.Agent == "" && !Agent(agent).UsesModel() {
		agent = ""
	}
	if len(models) == 0 {
		models = bench.Models
	}
	line("tasks", quoted([]string{entry}), true)
	line("attempts", fmt.Sprint(cmp.Or(r.Attempts, 1)), true)
	line("concurrency", fmt.Sprint(r.Concurrency), r.Concurrency != 0)
	line("sandbox", "{kind: "+quoted(r.Sandbox)+"}", r.Sandbox != "")
	line("pass_env", quoted(r.PassEnv), len(r.PassEnv) > 0)
	line("agent", quoted(agent), agent != "")
	switch usesModel := Agent(agent).UsesModel(); {
	case !usesModel && len(r.Models) > 0:
		return "", "", badinput.Errorf("the %s agent uses no model; remove --model", agent)
	case !usesModel:
		line("arms", "{"+agent+": {}}", true)
		return lines.String(), agent, nil
	case len(models) == 0:
		return "", "", badinput.Errorf("nothing says which model to run; add --model PROVIDER/NAME, or try the tasks with --agent oracle")
	}
	builtin := agent == "" || Agent(agent) == Builtin
	line("tools", quoted(bench.Tools), builtin && len(bench.Tools) > 0)
	var limit string
	if bench.MaxTokens > 0 {
		limit = fmt.Sprint(", max_tokens: ", bench.MaxTokens)
	}
	lines.WriteString("arms:\n")
	for _, model := range models {
		line("  "+quoted(asName(model)), "{model: {name: "+quoted(model)+limit+"}}", true)
	}
	return lines.String(), asName(r.Agent + "-" + models[0]), nil
}

// quoted encodes a value as JSON, which is also valid YAML.
func quoted[T string | []string | Design](value T) string {
	text, _ := json.Marshal(value) // these types cannot fail
	return string(text)
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.]+`)

func asName(text string) string { return strings.Trim(unsafeInName.ReplaceAllString(text, "-"), "-.") }
