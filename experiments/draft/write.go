package draft

import (
	"cmp"
	_ "embed" // the template
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/google/renameio/v2"

	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

var (
	//go:embed task.yaml.tmpl
	taskText     string
	helpers      = template.FuncMap{"scalar": yamlScalar, "join": strings.Join, "installFolder": installFolder, "solutionFile": solutionFile}
	taskTemplate = template.Must(template.New("task").Funcs(helpers).Parse(taskText))
)

// installFolder is where an install's files lie, from a task's folder. Tasks with the same files name the same folder.
func installFolder(install Install) string {
	return "../../dependencies/" + digest.Of(install.Files)[:12]
}

func solutionFile(index int) string { return "solutions/" + strconv.Itoa(index+1) + ".patch" }

// Write writes the task in dir, which lies two levels below the experiment file. It replaces what an earlier call wrote.
func (t *Task) Write(dir string) error {
	files := map[string]string{}
	for name, text := range t.checkFiles {
		files[path.Join("checks", name)] = text
	}
	for n, ticket := range t.Tickets {
		files[solutionFile(n)] = ticket.Solution
		ticket.Prompt = cmp.Or(ticket.Prompt, "The commit has no message. Say here what is wanted.")
	}
	for _, install := range t.Dependencies {
		for name, text := range install.Files {
			files[path.Join(installFolder(install), name)] = text
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	repository, err := relativePath(t.repository.Root, dir)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := taskTemplate.Execute(&text, struct {
		*Task
		Repository string
	}{t, repository}); err != nil {
		return err
	}
	files[tasks.FileName] = schemas.Task.AddTo(path.Join("tasks", t.Name, tasks.FileName), text.String())
	for name, text := range files {
		if err := replace(filepath.Join(dir, name), text, filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

// replace writes a file whole, by way of the folder scratch, since another task may be reading the folder that it lies in.
func replace(name, text, scratch string) error {
	if old, err := os.ReadFile(name); err == nil && string(old) == text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(name, []byte(text), 0o644, renameio.WithTempDir(scratch))
}

// relativePath returns the path from a folder to the repository. Task files resolve ".." without
// following links, so the path between the real folders is used only if it also works that way.
func relativePath(repository, from string) (string, error) {
	from, err := filepath.Abs(from)
	if err != nil {
		return "", err
	}
	resolved, err := realPath(from)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(resolved, repository)
	if reached, _ := realPath(filepath.Join(from, relative)); reached == repository {
		return relative, err
	}
	return filepath.Rel(from, repository)
}

// ensureExperiment gives dir an experiment file and schemas, unless it has them. It returns a warning if the file does not list the tasks.
func ensureExperiment(dir, text string) (warning string, err error) {
	file := ExperimentFile(dir)
	if err = create(file, schemas.Experiment.AddTo(filepath.Base(file), text)); errors.Is(err, fs.ErrExist) {
		var own []byte
		if own, err = os.ReadFile(file); !strings.Contains(string(own), "tasks/*") {
			warning = file + ` was left as it is; add tasks/* to its "tasks"`
		}
	}
	return warning, errors.Join(err, ensureSchemas(dir, schemas.Experiment, schemas.Task))
}

// ExperimentFile is the path of a folder's experiment.
func ExperimentFile(dir string) string { return filepath.Join(dir, "experiment.yaml") }

// create writes a file that must not exist yet.
func create(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

var (
	plainScalar = regexp.MustCompile(`^(\.\./[\w./-]*|[a-z.][\w./-]*( [\w./=-]+)+)$`)
	lineStart   = regexp.MustCompile(`\n(.)`)
	blockScalar = regexp.MustCompile(`^[\pL\pN\pP\pS]([\pL\pM\pN\pP\pS \n]*[\pL\pM\pN\pP\pS])?$`)
)

// yamlScalar writes text as a YAML value whose key or dash is indented by indent spaces.
func yamlScalar(text string, indent int) string {
	switch margin := "\n" + strings.Repeat(" ", indent+2); {
	case plainScalar.MatchString(text):
		return text
	case blockScalar.MatchString(text) && (strings.ContainsAny(text, "\n\"\\")):
		return "|-" + lineStart.ReplaceAllString("\n"+text, margin+"$1")
	}
	return strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
}
