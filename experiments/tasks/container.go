package tasks

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// Container is what a task asks of the docker sandbox. Other kinds refuse all of it.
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

// Key names a key of the task file that only a container can honour, or else is empty.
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

type containerSpec struct {
	Image      string `yaml:"image" doc:"The Docker image to run in"`
	Dockerfile string `yaml:"dockerfile" doc:"A Dockerfile to build the image from"`
	User       string `yaml:"user" doc:"Who runs commands in the container"`
	Workdir    string `yaml:"workdir" doc:"Where the workspace is in the container"`
	Limits     struct {
		CPUs   float64 `yaml:"cpus" min:"0.01" max:"1024" doc:"Cores"`
		Memory string  `yaml:"memory" doc:"Such as 512MB or 2GB"`
		PIDs   int     `yaml:"pids" min:"32" doc:"Processes"` // nightlab's own processes count too
	} `yaml:"limits" doc:"Limits on the container"`
}

const minMemory = 16 << 20

var (
	imageName = regexp.MustCompile(`^([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?$`)
	userName  = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)

	// systemFolders cannot be a workspace, which is a mount of its own.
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

func (f *File) readContainer(spec taskSpec) error {
	written := spec.Container
	f.Task.Container = Container{Image: written.Image, User: written.User, Limits: Limits{CPUs: written.Limits.CPUs, PIDs: int64(written.Limits.PIDs)}}
	if written.User != "" && !IsUser(written.User) {
		return f.Doc.Errorf(yamlfile.At("user"), "%q is not a user; write a name or a number, with :GROUP after it if need be", written.User)
	}
	return cmp.Or(f.readImage(written), f.readWorkdir(written.Workdir), f.readMemory(written.Limits.Memory))
}

func (f *File) readImage(written containerSpec) error {
	at := yamlfile.At("dockerfile")
	switch {
	case written.Image != "" && written.Dockerfile != "":
		return f.Doc.Errorf(at, "a task has an image or a dockerfile, not both; remove one")
	case written.Image != "":
		if err := CheckImage(written.Image); err != nil {
			return f.Doc.Errorf(yamlfile.At("image"), "%w", err)
		}
		return nil
	case written.Dockerfile == "":
		return nil
	}
	file := realPath(f.Doc.Absolute(written.Dockerfile))
	if !hostpath.IsFile(file) {
		return f.Doc.Errorf(at, "there is no file %s; write the Dockerfile's path relative to this file", file)
	}
	if inside(realPath(f.checksDir()), file) {
		return f.Doc.Errorf(at, "the Dockerfile is in checks/, which the agent must not see; move it")
	}
	f.context, f.Task.Container.Dockerfile = filetree.Source{Dir: filepath.Dir(file), All: true}, filepath.Base(file)
	return nil
}

// CheckWorkdir refuses a folder that cannot hold a workspace.
func CheckWorkdir(written string) error {
	dir := path.Clean(written)
	top, _, _ := strings.Cut(strings.TrimPrefix(dir, "/"), "/")
	if !path.IsAbs(dir) || top == "" || slices.Contains(systemFolders, top) || strings.ContainsAny(dir, "\x00\n") {
		return fmt.Errorf("%q cannot hold the workspace; write an absolute path outside the system's folders, such as /app", written)
	}
	return nil
}

func (f *File) readWorkdir(written string) error {
	if written == "" {
		return nil
	}
	if err := CheckWorkdir(written); err != nil {
		return f.Doc.Errorf(yamlfile.At("workdir"), "%w", err)
	}
	f.Task.Container.Workdir = path.Clean(written)
	return nil
}

func (f *File) readMemory(written string) error {
	if written == "" {
		return nil
	}
	size, err := units.RAMInBytes(written)
	if err != nil || size < minMemory {
		return f.Doc.Errorf(yamlfile.At("limits", "memory"), "memory is %q; write 16MB or more, with its unit, such as 512MB or 2GB", written)
	}
	f.Task.Container.Limits.Memory = size
	return nil
}
