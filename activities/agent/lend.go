package agent

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/agents"
)

// Loan is what a sandbox borrows from this machine to run an outside agent.
// The zero Loan is nothing: the sandbox has the program, if there is one.
type Loan struct {
	install agents.Install
	found   string // where the user runs it from, which may be a version manager's shim
}

// Lend finds the installation of an arm's agent, which must still be the one that was planned.
func Lend(arm experiments.Arm, sandboxKind string) (Loan, error) {
	where, imaged := arm.Program.Where, sandboxKind == docker.Kind
	byName := where.OnPath || where == (experiments.Where{})
	if byName && imaged {
		return Loan{}, nil
	}
	loan, err := planned(arm.Program, where.Path)
	if byName && (err != nil || where.Path == "") {
		// The plan may come from another machine, which had it elsewhere or not at all.
		if own, lacking := exec.LookPath(arm.Adapter().Program); lacking == nil {
			loan, err = planned(arm.Program, own)
		} else if err != nil {
			err = fmt.Errorf("%s is not on this machine's PATH, and where it was planned: %w", arm.Adapter().Program, err)
		}
	}
	if err == nil && imaged && loan.install.Fixed != nil {
		err = errors.New("a Python environment cannot be lent to a container; install the agent in the task's image, and leave out its path")
	}
	if err != nil {
		return Loan{}, &gateway.FatalError{Message: fmt.Sprintf("the agent of arm %s: %v", arm.Name, err)}
	}
	if imaged {
		loan.found = ""
	}
	return loan, nil
}

// planned lends the installation at file, unless the plan names another build.
func planned(program experiments.Program, file string) (Loan, error) {
	if file == "" && program.Where.Folder == "" {
		return Loan{}, nil
	}
	install, err := agents.Inspect(file, program.Where.Folder)
	if err == nil && program.Build != "" && install.Build != program.Build {
		err = fmt.Errorf("it changed from %s to %s, and trials of two versions are not pooled; "+
			"install the first again, or change `name:` to start a new experiment", program.Build, install.Build)
	}
	return Loan{install: install, found: file}, err
}

// Access is what the agent's sandbox must be started with.
func (l Loan) Access() machine.Access {
	if l.install.Root == "" {
		return machine.Access{}
	}
	return machine.Access{Programs: map[string]string{l.name(): l.install.Root}, ReadOnly: l.install.Fixed}
}

// name is the folder's own, since Node looks for packages only in one named node_modules.
func (l Loan) name() string { return filepath.Base(l.install.Root) }

// folderIn says where commands see the installation.
func (l Loan) folderIn(place Machine) string {
	if l.install.Root == "" {
		return ""
	}
	return place.ProgramDir(l.name())
}

// candidates lists where commands may see the program, best first.
func (l Loan) candidates(place Machine, name string) []string {
	if l.install.File == "" {
		return []string{name}
	}
	// A container can mount only folders, so it gets a lone file inside one.
	lent := l.folderIn(place)
	return []string{l.found, lent + l.install.File[len(l.install.Root):], path.Join(lent, l.name())}
}
