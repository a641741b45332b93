package agent

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/agents"
)

// Installation is the files of an outside agent on this machine, which are mounted in its sandbox.
// The zero value mounts nothing, and the sandbox must have the program itself.
type Installation struct {
	install agents.Install
	found   string // where the user runs it from, which may be a version manager's shim
}

// FindInstallation finds the installation of an arm's agent, which must still be the one that was planned.
func FindInstallation(arm experiments.Arm, sandboxKind string) (Installation, error) {
	where, inContainer := arm.Program.Location, sandboxKind == docker.Kind
	byName := where.OnPath || where == (experiments.Location{})
	if byName && inContainer {
		return Installation{}, nil
	}
	installation, err := inspectPlanned(arm.Program, where.Path)
	if byName && (err != nil || where.Path == "") {
		// The plan may come from another machine, which had it elsewhere or not at all.
		if own, lookErr := exec.LookPath(arm.Adapter().Program); lookErr == nil {
			installation, err = inspectPlanned(arm.Program, own)
		} else if err != nil {
			err = fmt.Errorf("%s is not on this machine's PATH, and where it was planned: %w", arm.Adapter().Program, err)
		}
	}
	if err == nil && inContainer && installation.install.Fixed != nil {
		err = errors.New("a Python environment cannot be lent to a container; install the agent in the task's image, and leave out its path")
	}
	if err != nil {
		return Installation{}, &gateway.FatalError{Message: fmt.Sprintf("the agent of arm %s: %v", arm.Name, err)}
	}
	if inContainer {
		installation.found = ""
	}
	return installation, nil
}

// inspectPlanned reads the installation at file. It is an error if the plan names another build.
func inspectPlanned(program experiments.Program, file string) (Installation, error) {
	if file == "" && program.Location.Folder == "" {
		return Installation{}, nil
	}
	install, err := agents.Inspect(file, program.Location.Folder)
	if err == nil && program.Build != "" && install.Build != program.Build {
		err = fmt.Errorf("it changed from %s to %s, and trials of two versions are not pooled; "+
			"install the first again, or change `name:` to start a new experiment", program.Build, install.Build)
	}
	return Installation{install: install, found: file}, err
}

// Access is what the agent's sandbox must be started with.
func (i Installation) Access() environment.Access {
	if i.install.Root == "" {
		return environment.Access{}
	}
	return environment.Access{Programs: map[string]string{i.name(): i.install.Root}, ReadOnly: i.install.Fixed}
}

// name is the name of the mount. It keeps the folder's name, since Node looks for packages only in one named node_modules.
func (i Installation) name() string { return filepath.Base(i.install.Root) }

// folderIn says where commands see the installation.
func (i Installation) folderIn(env Environment) string {
	if i.install.Root == "" {
		return ""
	}
	return env.ProgramDir(i.name())
}

// candidates lists where commands may see the program, best first.
func (i Installation) candidates(env Environment, name string) []string {
	if i.install.File == "" {
		return []string{name}
	}
	// A container can mount only folders, so it gets a lone file inside one.
	mounted := i.folderIn(env)
	return []string{i.found, mounted + i.install.File[len(i.install.Root):], path.Join(mounted, i.name())}
}
