package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/sandbox/egress"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const (
	maxRefusals    = 100 // distinct ones kept for a sandbox
	maxExplained   = 5   // after one command
	firstOpenPort  = 1024
	noneCannotStop = `the none sandbox cannot keep commands to allow_hosts; use a sandbox that isolates, or remove the list`
)

// SetupAccess is what a task's setup gets.
func SetupAccess(task tasks.Task) Access {
	return Access{Network: task.Network.Setup == nil, Hosts: task.Network.Setup, Mirrors: true}
}

// AgentAccess is what the agent gets, and whatever stands in its place.
func AgentAccess(task tasks.Task) Access { return Access{Hosts: task.Network.Agent} }

// ChecksAccess is what a task's checks get.
func ChecksAccess(task tasks.Task) Access {
	return Access{Hosts: task.Network.Checks, Checks: task.CheckFiles}
}

// CanEnforce is an error if a task's sandbox cannot keep to its lists of hosts.
func (h *Host) CanEnforce(task tasks.Task) error {
	network := task.Network
	for _, hosts := range []hostlist.List{network.Setup, network.Agent, network.Checks} {
		if h.Kind(task) == "none" && hosts != nil && !hosts.HasAll() {
			return errors.New(noneCannotStop)
		}
	}
	return nil
}

// outlet is a sandbox's way out. Its zero value is a closed network.
type outlet struct {
	env       []string
	onRefusal func(notebook.Refusal) error

	mu      sync.Mutex
	seen    map[notebook.Refusal]bool
	pending []string // explanations since the last command
	err     error    // from onRefusal
}

// openOutlet serves the allowed hosts until the sandbox ends.
func (m *Machine) openOutlet(ctx context.Context, access Access) error {
	m.outlet = &outlet{onRefusal: access.OnRefusal, seen: map[notebook.Refusal]bool{}}
	if len(access.Hosts) == 0 {
		return nil
	}
	proxy := egress.New(access.Hosts, m.outlet.refused)
	// Clients never ask a proxy for localhost, so those ports are carried across.
	for _, target := range access.Hosts.Localhost() {
		if target.Port < firstOpenPort {
			continue
		}
		listener, err := m.Listen(ctx, int(target.Port))
		if err != nil {
			return fmt.Errorf("opening %s to the sandbox: %w", target, err)
		}
		go proxy.Forward(listener, target)
	}
	listener, err := m.Listen(ctx, 0)
	if err != nil {
		return fmt.Errorf("opening the proxy to the sandbox: %w", err)
	}
	m.outlet.env = egress.Variables(listener.Addr())
	go proxy.Serve(listener)
	return nil
}

func (o *outlet) refused(host, why string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if text := egress.Explain(host, why); len(o.pending) < maxExplained && !slices.Contains(o.pending, text) {
		o.pending = append(o.pending, text)
	}
	refusal := notebook.Refusal{Host: host, Why: why}
	if o.seen[refusal] || len(o.seen) == maxRefusals {
		return
	}
	o.seen[refusal] = true
	zap.L().Info("a sandbox refused a connection", zap.String("host", host), zap.String("why", why))
	if o.onRefusal != nil {
		o.err = errors.Join(o.err, o.onRefusal(refusal))
	}
}

// explain words the refusals since it was last called.
func (o *outlet) explain() (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var text strings.Builder
	for _, line := range o.pending {
		text.WriteString("\n[" + line + "]")
	}
	o.pending = nil
	return text.String(), o.err
}
