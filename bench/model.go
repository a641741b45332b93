//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/internal/scripted"
)

// model is the scripted server. It runs in this process, so no contender's cgroup counts it.
type model struct {
	*httptest.Server
	script *scripted.Script

	mu     sync.Mutex
	calls  []time.Time
	holdAt int
	onHold func()
}

// newModel answers with each command in turn, and then says that it is done.
func newModel(commands []string) (*model, error) {
	var text strings.Builder
	text.WriteString("behaviours:\n- steps:\n")
	for _, command := range commands {
		fmt.Fprintf(&text, "  - bash: %q\n", command)
	}
	script, err := scripted.Parse("the benchmark's script", []byte(text.String()))
	if err != nil {
		return nil, err
	}
	m := &model{script: script}
	m.Server = httptest.NewServer(m)
	return m, nil
}

// hold leaves the nth call unanswered, and calls reached when it comes.
func (m *model) hold(n int, reached func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holdAt, m.onHold = n, reached
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && m.record() {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
		<-r.Context().Done()
		return
	}
	m.script.ServeHTTP(w, r)
}

func (m *model) record() (held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, time.Now())
	if held = len(m.calls) == m.holdAt; held {
		m.onHold()
	}
	return held
}

// arrivals says when each call came.
func (m *model) arrivals() []time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}
