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

	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
)

// model is the scripted server. It runs in this process, so no contender's cgroup counts it.
type model struct {
	*httptest.Server
	script *scriptserver.Server

	mu    sync.Mutex
	calls []time.Time
	hooks map[int]func() (answer bool)
}

// newModel answers with each command in turn, and then says that it is done.
func newModel(commands []string) (*model, error) {
	var text strings.Builder
	text.WriteString("behaviours:\n- steps:\n")
	for _, command := range commands {
		fmt.Fprintf(&text, "  - bash: %q\n", command)
	}
	script, err := scriptserver.Parse("the benchmark's script", []byte(text.String()))
	if err != nil {
		return nil, err
	}
	m := &model{script: script, hooks: map[int]func() bool{}}
	m.Server = httptest.NewServer(m)
	return m, nil
}

// at has hook called when the nth call comes. A call that it does not answer waits until the client has gone.
func (m *model) at(n int, hook func() (answer bool)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hooks[n] = hook
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && !m.record() {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
		<-r.Context().Done()
		return
	}
	m.script.ServeHTTP(w, r)
}

func (m *model) record() (answer bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, time.Now())
	hook := m.hooks[len(m.calls)]
	return hook == nil || hook()
}

// arrivals says when each call came.
func (m *model) arrivals() []time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}
