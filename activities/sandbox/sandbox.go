// Package sandbox runs commands apart from the host.
package sandbox

import (
	"context"
	"net"

	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
)

// Backend makes sandboxes of one kind. It is safe for concurrent use.
type Backend interface {
	// Kind is the name users write in an experiment file.
	Kind() string
	// Overlays reports whether a Folder may use Lower.
	Overlays() bool
	Start(ctx context.Context, spec Spec) (Sandbox, error)
}

// Sandbox is a set of processes that end together.
type Sandbox interface {
	// Run runs one bash command in the workspace. Whatever the command does is
	// a Result; an error means that the sandbox broke or ctx ended.
	Run(ctx context.Context, command Command) (Result, error)
	// Attach runs a program in the workspace with a user's input and
	// output, and gives its exit code. The sandbox ends with the program.
	Attach(ctx context.Context, argv []string, console Console) (exitCode int, err error)
	// Listen opens a TCP port on the sandbox's own loopback, and the harness accepts
	// its connections. Port 0 picks one; Addr is as commands see it. The listener
	// closes with the sandbox, if not before.
	Listen(ctx context.Context, port int) (net.Listener, error)
	// ProgramDir says where commands find the folder that Spec.Programs names.
	ProgramDir(name string) string
	// WhilePaused calls f with every process of the sandbox stopped.
	// New commands wait until f returns, so f must not call Run.
	WhilePaused(f func() error) error
	// Close ends every process, and returns once they are gone. Files stay.
	Close() error
}

// Spec says what a sandbox can see.
type Spec struct {
	Disk
	Checks   string   // a host folder, shown as $CHECKS; empty for none
	ReadOnly []string // host folders shown at their own paths
	Hidden   []string // host paths never shown, even inside a visible folder
	Project  []string // host folders hidden too, except for the toolchains, ReadOnly and Programs in them
	Network  bool
	// Without Network, these still pass on the user's certificate files, and their
	// package mirrors too, whose addresses may hold passwords.
	Certificates, Mirrors bool

	// Only the native sandbox uses these; a container is writable throughout, and has limits of its own.
	Workdir  string            // where the workspace is shown; empty for /workspace
	Writable map[string]string // host folders, by the top-level path that each is shown at
	Limits   limits.Limits

	Programs map[string]string // host folders of agent programs by name: read-only, and not on PATH
}

// ProgramsDir holds Spec.Programs, each under its name, in a sandbox with its own root.
const ProgramsDir = "/run/programs"

// Disk is where a sandbox's writable files lie on the host.
type Disk struct {
	Workspace Folder
	Home      Folder
	Tmp       string
}

// Folder is a writable host folder, perhaps laid over a shared read-only one.
type Folder struct {
	Dir   string
	Lower string // if set, Dir is the upper folder of an overlay (userxattr) on Lower
	Work  string // that overlay's scratch folder; the backend empties it before mounting
}
