package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// None returns the backend that isolates nothing. Its commands get a clean
// environment and end together, but can reach whatever the user can.
func None() Backend { return none{tools: findToolchain(os.Getenv)} }

type none struct{ tools toolchain }

func (none) Kind() string { return "none" }

func (none) Overlays() bool { return false }

func (n none) Start(ctx context.Context, spec Spec) (Sandbox, error) {
	if spec.usesOverlays() {
		return nil, errors.New("the none sandbox cannot mount overlays")
	}
	if len(spec.Writable) > 0 {
		return nil, errors.New("the none sandbox cannot put a task's files at fixed paths; use native or docker")
	}
	bash, err := findBash(n.tools.path)
	if err != nil {
		return nil, err
	}
	at := folderPaths{workspace: spec.Workspace.Dir, home: spec.Home.Dir, tmp: spec.Tmp, checks: spec.Checks}
	for _, dir := range []*string{&at.workspace, &at.home, &at.tmp, &at.checks} {
		if *dir == "" {
			continue
		}
		if *dir, err = filepath.Abs(*dir); err != nil {
			return nil, fmt.Errorf("start the sandbox: %w", err)
		}
	}
	env := append(baseEnv(at, n.tools.path, spec), n.tools.env...)
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, "GIT_"+role+"_NAME="+userName, "GIT_"+role+"_EMAIL="+userEmail)
	}
	programs, err := programFolders(spec)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	return sessionConfig{attr: &syscall.SysProcAttr{}, dir: at.workspace, env: env, bash: bash, programs: programs}.start(ctx)
}

func (d Disk) usesOverlays() bool {
	return d.Workspace.Lower != "" || d.Home.Lower != ""
}
