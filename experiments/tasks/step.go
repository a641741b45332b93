package tasks

import (
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// The users that a step can run as without knowing their names.
const (
	Root      = "0:0"
	ImageUser = "-" // the image's own, whatever the task's user is
)

// Step is a bash script with the files that it needs. It runs in the workspace.
type Step struct {
	Name string `json:"name,omitempty"` // what messages call the script
	// Folders are absolute. They are empty and writable by all before Files are
	// placed, and are removed when the step ends.
	Folders []string      `json:"folders,omitempty"`
	Files   []Placement   `json:"files,omitempty"` // later ones win
	Run     string        `json:"run,omitempty"`
	Env     []Variable    `json:"env,omitempty"`
	User    string        `json:"user,omitempty"`       // empty for the task's; only containers have users
	Timeout time.Duration `json:"timeout_ns,omitempty"` // 0 means an hour

	Temporary  bool `json:"temporary,omitempty"`  // Files are removed when the step ends
	Entrypoint bool `json:"entrypoint,omitempty"` // Run gets the image's ENTRYPOINT, if any, as its arguments
	// IgnoredFailures is a file in Folders where Run lists, one a line, the commands whose failure it ignored.
	IgnoredFailures string `json:"passed_over,omitempty"`
}

// Placement puts a file, or the contents of a folder, in a sandbox. A loader
// sets At and either From or Text. Importing turns those into Tree.
type Placement struct {
	At   string      `json:"at"`             // absolute, or relative to the workspace; once imported, always a folder
	Tree filetree.ID `json:"tree,omitempty"` // what goes in that folder

	From       string   `json:"-"` // a file or folder on the host
	Except     []string `json:"-"` // host paths in From to leave out
	Text       string   `json:"-"` // the file's content, if From is empty
	Executable bool     `json:"-"` // for a file, whatever its mode on the host
}

// Variable is an environment variable. The value of one that comes from the
// host is read when a command starts, and is never stored.
type Variable struct {
	Name     string `json:"name"`
	Value    string `json:"value,omitempty"`
	Host     string `json:"host,omitempty"`     // the host's variable that gives the value
	Optional bool   `json:"optional,omitempty"` // Value is the fallback if the host's variable is unset or not passed on
}

// Steps yields a pointer to every step of the task, so that callers can edit them in place.
func (t Task) Steps() iter.Seq[*Step] {
	var all []*Step
	add := func(steps []Step) {
		for i := range steps {
			all = append(all, &steps[i])
		}
	}
	add(t.Dependencies)
	add(t.Prepare)
	add(t.Boot)
	for _, ticket := range t.Tickets {
		add(ticket.Prepare)
		if ticket.Solve != nil {
			all = append(all, ticket.Solve)
		}
		if ticket.Verifier != nil {
			add(ticket.Verifier.Before)
			all = append(all, &ticket.Verifier.Step)
		}
	}
	return slices.Values(all)
}

// Variables yields a pointer to every variable of the task and its steps.
func (t Task) Variables() iter.Seq[*Variable] {
	var all []*Variable
	add := func(variables []Variable) {
		for i := range variables {
			all = append(all, &variables[i])
		}
	}
	add(t.Env)
	add(t.CheckEnv)
	for step := range t.Steps() {
		add(step.Env)
	}
	return slices.Values(all)
}

// Roots lists the top-level folders, such as /tests, that the task's steps put files in.
func (t Task) Roots() []string {
	var roots []string
	add := func(name string) {
		if top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/"); path.IsAbs(name) {
			roots = append(roots, "/"+top)
		}
	}
	for step := range t.Steps() {
		for _, folder := range step.Folders {
			add(folder)
		}
		for _, files := range step.Files {
			add(files.At)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// Quote makes text one word of a bash script.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
