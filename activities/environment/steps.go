package environment

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const internalTimeout = 10 * time.Minute

// nightlab's own scripts put the system's folders first on PATH, so that the agent's programs cannot
// replace them. A folder may be a mount, which can be emptied but not removed.
const (
	systemPath    = `PATH=/usr/bin:/bin:$PATH; `
	removeFolders = `for dir; do [ -L "$dir" ] || chmod -R u+rwX "$dir"; rm -rf "$dir"; done 2>/dev/null; ` +
		`for dir; do [ -z "$(ls -A "$dir" 2>/dev/null)" ] || { echo "$dir cannot be emptied"; exit 1; }; done`
	renewFolders = removeFolders + `; mkdir -p "$@" && chmod 777 "$@"`
	unpack       = `mkdir -p -- "$1" && tar -xmof - -C "$1"`
	printFile    = `[ -e "$1" ] || exit 3; [ -f "$1" ] && head -c "$2" "$1"`
	exitNoFile   = 3
)

// RunSteps runs a task's steps in order, until one fails with a *CommandError.
func (e *Environment) RunSteps(ctx context.Context, key string, steps ...tasks.Step) error {
	for _, step := range steps {
		if err := e.Place(ctx, step, nil); err != nil {
			return err
		}
		result, err := e.RunScript(ctx, step)
		if err == nil {
			err = e.readIgnoredFailures(ctx, step)
		}
		if err == nil {
			err = e.removeAfter(ctx, step)
		}
		if err != nil {
			return err
		}
		if failure := (&CommandError{Key: key, Command: cmp.Or(step.Name, step.Run), Result: result}); result.TimedOut {
			failure.how = "did not end in " + cmp.Or(step.Timeout, setupTimeout).String()
			return failure
		} else if result.ExitCode != 0 {
			return failure
		}
	}
	return nil
}

// removeAfter removes what a step leaves only while it runs.
func (e *Environment) removeAfter(ctx context.Context, step tasks.Step) error {
	paths := slices.Clone(step.Folders)
	if step.Temporary {
		for _, files := range step.Files {
			err := e.host.lab.Files.Walk(files.Tree, func(name string, entry filetree.Entry) (bool, error) {
				if entry.Kind != filetree.Folder {
					paths = append(paths, files.At+"/"+name)
				}
				return true, nil
			})
			if err != nil {
				return err
			}
		}
	}
	return e.Remove(ctx, paths...)
}

// Place creates a step's folders and files in the sandbox. edit, if set, is applied to the text files.
func (e *Environment) Place(ctx context.Context, step tasks.Step, edit *strings.Replacer) error {
	if len(step.Folders) > 0 {
		if err := e.runInternal(ctx, sandbox.Command{Script: renewFolders, Args: step.Folders, User: tasks.Root}); err != nil {
			return fmt.Errorf("making %s: %w", strings.Join(step.Folders, ", "), err)
		}
	}
	for _, files := range step.Files {
		packed, err := e.host.lab.Files.Tar(files.Tree, tasks.MaxPlacedBytes)
		if err == nil && edit != nil {
			packed, err = edited(packed, edit)
		}
		command := sandbox.Command{Script: unpack, Args: []string{files.At}, Stdin: packed}
		if path.IsAbs(files.At) {
			command.User = tasks.Root
		}
		if err == nil && files.Tree != "" {
			err = e.runInternal(ctx, command)
		}
		if err != nil {
			return fmt.Errorf("placing files in %s: %w", files.At, err)
		}
	}
	return nil
}

func edited(packed []byte, edit *strings.Replacer) ([]byte, error) {
	var repacked bytes.Buffer
	in, out := tar.NewReader(bytes.NewReader(packed)), tar.NewWriter(&repacked)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			err = out.Close()
			return repacked.Bytes(), err
		}
		content, readErr := io.ReadAll(in)
		if err := cmp.Or(err, readErr); err != nil {
			return nil, err
		}
		if !bytes.Contains(content, []byte{0}) {
			content = []byte(edit.Replace(string(content)))
		}
		header.Size = int64(len(content))
		if err = out.WriteHeader(header); err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
}

// RunScript runs a step whose files are in place.
func (e *Environment) RunScript(ctx context.Context, step tasks.Step) (sandbox.Result, error) {
	if step.Run == "" {
		return sandbox.Result{}, nil
	}
	command := sandbox.Command{Script: step.Run, User: step.User, Timeout: cmp.Or(step.Timeout, setupTimeout)}
	if box, ok := e.box.(*docker.Sandbox); ok && step.Entrypoint {
		command.Args = box.Entrypoint()
	}
	return e.RunWith(ctx, command, step.Env)
}

// RunWith runs a command with further variables. Values of the host's variables are removed from its output.
func (e *Environment) RunWith(ctx context.Context, command sandbox.Command, variables []tasks.Variable) (result sandbox.Result, err error) {
	if command.Env, err = resolve(variables); err != nil {
		return result, err
	}
	result, err = e.Run(ctx, command)
	result.Output = Redact(result.Output, slices.Concat(variables, e.origin.Requirements.Env))
	return result, err
}

// Remove deletes files and folders, whoever owns them.
func (e *Environment) Remove(ctx context.Context, paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return e.runInternal(ctx, sandbox.Command{Script: removeFolders, Args: paths, User: tasks.Root})
}

// ReadFile reads a text file from inside the sandbox, where no link leads to the host.
func (e *Environment) ReadFile(ctx context.Context, name string, limit int) (text string, found bool, err error) {
	result, err := e.Run(ctx, sandbox.Command{
		Script: systemPath + printFile, Args: []string{name, fmt.Sprint(limit + 1)}, User: tasks.Root, Timeout: internalTimeout, MaxOutput: limit,
	})
	switch {
	case err != nil || result.ExitCode == exitNoFile:
		return "", false, err
	case result.ExitCode != 0:
		return "", true, fmt.Errorf("%s is not a file that can be read", name)
	case result.Truncated:
		return "", true, fmt.Errorf("%s is larger than %d bytes", name, limit)
	}
	return result.Output, true, nil
}

func (e *Environment) runInternal(ctx context.Context, command sandbox.Command) error {
	command.Script, command.Timeout = systemPath+command.Script, internalTimeout
	result, err := e.Run(ctx, command)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit code %d: %s", result.ExitCode, strings.TrimSpace(result.Output))
	}
	return err
}

// RunAll runs a task's commands in order, until one fails.
func (e *Environment) RunAll(ctx context.Context, key string, commands []string, timeout time.Duration) error {
	for _, command := range commands {
		result, err := e.Run(ctx, sandbox.Command{Script: command, Timeout: timeout, MaxOutput: 4 << 10})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 || result.TimedOut {
			return &CommandError{Key: key, Command: command, Result: result}
		}
	}
	return nil
}

// CommandError is a task's own command that failed.
type CommandError struct {
	Key     string // the key of the task file that holds it
	Command string
	Result  sandbox.Result
	how     string // if set, replaces the exit code in the message
}

func (e *CommandError) Error() string {
	how := fmt.Sprintf("ended with exit code %d", e.Result.ExitCode)
	if e.how != "" {
		how = e.how
	} else if e.Result.TimedOut {
		how = "did not end in time; write a server as an entry of start, {run: COMMAND, ready: COMMAND}"
	}
	return strings.TrimSpace(fmt.Sprintf("%s command `%s` %s\n%s", e.Key, e.Command, how, e.Result.Output))
}

// HasVariables is an error if the host lacks a variable that a task needs.
func HasVariables(task tasks.Task) error {
	for variable := range task.Variables() {
		if _, err := resolve([]tasks.Variable{*variable}); err != nil {
			return err
		}
	}
	return nil
}

func resolve(variables []tasks.Variable) (env []string, err error) {
	for _, variable := range variables {
		if value, set := os.LookupEnv(variable.Host); set {
			variable.Value = value
		} else if variable.Host != "" && !variable.Optional {
			return nil, fmt.Errorf("the task needs the variable %s, which is not set; export it", variable.Host)
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env, nil
}

// A shorter value is not treated as a secret, since it would match by chance.
const minSecretBytes = 6

// Redact replaces the values of the host's variables with their names.
func Redact(text string, variables []tasks.Variable) string {
	for _, variable := range variables {
		if value := os.Getenv(variable.Host); len(value) >= minSecretBytes {
			text = strings.ReplaceAll(text, value, "[$"+variable.Host+"]")
		}
	}
	return text
}
