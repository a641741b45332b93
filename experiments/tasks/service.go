package tasks

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// Service is an entry of a task's start list. With Ready, Run goes in the
// background and Ready is tried until it succeeds. Without, Run must end.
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

type serviceSpec struct {
	Command string        `yaml:",short"`
	Run     string        `yaml:"run" doc:"A command left running in the background"`
	Ready   string        `yaml:"ready" doc:"A command tried until it exits 0"`
	Timeout time.Duration `yaml:"timeout" above:"0" doc:"How long to wait for ready"`
}

func (f *File) readServices(spec taskSpec) error {
	for i, written := range spec.Start {
		service := Service{Run: written.Command + written.Run, Ready: strings.TrimSpace(written.Ready), Timeout: written.Timeout}
		if written.Command == "" && service.Ready == "" {
			return f.Doc.Errorf(yamlfile.At("start").Index(i),
				`nothing says when the service is up; add "ready: COMMAND", such as curl -fs localhost:3000, or write a command that ends as a plain string`)
		}
		f.Task.Start = append(f.Task.Start, service)
	}
	return nil
}
