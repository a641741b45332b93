package tasks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// Container is a task's settings for the docker sandbox. Other sandboxes refuse a task that has any.
type Container struct {
	Image      string      `json:"image,omitempty"`
	Dockerfile string      `json:"dockerfile,omitempty"` // a file in Context
	Context    filetree.ID `json:"context,omitempty"`
	User       string      `json:"user,omitempty"`    // empty for the image's
	Workdir    string      `json:"workdir,omitempty"` // where the workspace is; empty for the image's
	Limits     Limits      `json:"limits,omitzero"`

	BuildTimeout time.Duration `json:"build_timeout_ns,omitempty"` // to build or pull the image; 0 is no limit
}

// Limits bound what a sandbox may use. Zero means no limit.
type Limits struct {
	CPUs   float64 `json:"cpus,omitempty"`
	Memory int64   `json:"memory,omitempty"` // bytes
	PIDs   int64   `json:"pids,omitempty"`
}

// HasImage reports whether the task names an image or a Dockerfile.
func (c Container) HasImage() bool { return c.Image != "" || c.Dockerfile != "" }

// Key names a key of the task file that needs a container, or is empty if there is none.
func (c Container) Key() string {
	switch {
	case c.Image != "":
		return "image"
	case c.Dockerfile != "":
		return "dockerfile"
	case c.User != "":
		return "user"
	case c.Workdir != "":
		return "workdir"
	case c.Limits != Limits{}:
		return "limits"
	}
	return ""
}

var (
	imageName = regexp.MustCompile(`^([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?$`)
	userName  = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)

	// systemFolders cannot hold the workspace, because its mount would hide them.
	systemFolders = []string{"bin", "checks", "dev", "etc", "lib", "proc", "sbin", "sys"}
)

// CheckImage refuses what cannot be the name of an image.
func CheckImage(name string) error {
	if !imageName.MatchString(name) {
		return fmt.Errorf("%q is not the name of an image; write one in lower case, such as ruby:3.4", name)
	}
	return nil
}

// IsUser reports whether text is a name or a number, perhaps with :GROUP after it.
func IsUser(text string) bool { return userName.MatchString(text) }

// CheckWorkdir refuses a folder that cannot hold a workspace.
func CheckWorkdir(written string) error {
	dir := path.Clean(written)
	top, _, _ := strings.Cut(strings.TrimPrefix(dir, "/"), "/")
	if !path.IsAbs(dir) || top == "" || slices.Contains(systemFolders, top) || strings.ContainsAny(dir, "\x00\n") {
		return fmt.Errorf("%q cannot hold the workspace; write an absolute path outside the system's folders, such as /app", written)
	}
	return nil
}

// Network says which hosts each phase may reach. A nil list is the phase's
// default: the host's whole network for setup, and none for the others.
type Network struct {
	Setup  hostlist.List `json:"setup,omitzero"`
	Agent  hostlist.List `json:"agent,omitzero"`
	Checks hostlist.List `json:"checks,omitzero"`
}

// Over fills in the phases that n leaves out from other. A list that equals its
// phase's default becomes nil, so writing the default out does not change the digest.
func (n Network) Over(other Network) Network {
	pick := func(own, other, standard hostlist.List) hostlist.List {
		if own == nil {
			own = other
		}
		if slices.Equal(own, standard) {
			return nil
		}
		return own
	}
	return Network{
		Setup: pick(n.Setup, other.Setup, hostlist.List{hostlist.All}),
		Agent: pick(n.Agent, other.Agent, nil), Checks: pick(n.Checks, other.Checks, nil),
	}
}

// Service is an entry of a task's start list. If Ready is set, Run goes in the background
// and Ready is retried until it succeeds. Otherwise Run must exit by itself.
type Service struct {
	Run     string        `json:"run,omitempty"`
	Ready   string        `json:"ready,omitempty"`
	Timeout time.Duration `json:"timeout_ns,omitempty"` // 0 means the default
}

type plainService Service

// MarshalJSON writes a bare command as a string, as task files do.
func (s Service) MarshalJSON() ([]byte, error) {
	if s == (Service{Run: s.Run}) {
		return json.Marshal(s.Run)
	}
	return json.Marshal(plainService(s))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Service) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, &s.Run)
	}
	return json.Unmarshal(text, (*plainService)(s))
}
