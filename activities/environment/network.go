package environment

import (
	"context"
	"errors"
	"fmt"
	"net"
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

// setupAccess is what a task's setup gets.
func setupAccess(task tasks.Task) Access {
	return Access{Network: task.Network.Setup == nil, Hosts: task.Network.Setup, Mirrors: true}
}

// AgentAccess is what the agent gets, and so do a solution and the project's own tests.
func AgentAccess(task tasks.Task) Access {
	return Access{Hosts: task.Network.Agent, User: task.Container.User}
}

// ChecksAccess is what a task's checks get.
func ChecksAccess(task tasks.Task) Access {
	return Access{Hosts: task.Network.Checks, Checks: task.CheckFiles, User: task.Container.User}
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

// outbound is a sandbox's access to allowed hosts. Its zero value is a closed network.
type outbound struct {
	hosts     hostlist.List
	env       []string
	listeners []net.Listener
	onRefusal func(notebook.Refusal) error

	mu      sync.Mutex
	seen    map[notebook.Refusal]bool
	pending []string // explanations since the last command
	err     error    // from onRefusal
}

// Reconnect gives the started sandbox another list of hosts.
func (e *Environment) Reconnect(ctx context.Context, access Access) error {
	if slices.Equal(e.outbound.hosts, access.Hosts) { // keep the listeners, which running servers may be using
		e.outbound.mu.Lock()
		defer e.outbound.mu.Unlock()
		e.outbound.onRefusal = access.OnRefusal
		return nil
	}
	for _, listener := range e.outbound.listeners {
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return e.openOutbound(ctx, access)
}

// openOutbound serves the allowed hosts until the sandbox ends.
func (e *Environment) openOutbound(ctx context.Context, access Access) error {
	e.outbound = &outbound{hosts: access.Hosts, onRefusal: access.OnRefusal, seen: map[notebook.Refusal]bool{}}
	if len(access.Hosts) == 0 {
		return nil
	}
	proxy := egress.New(access.Hosts, e.outbound.refused)
	// Clients never use a proxy for localhost, so those ports are forwarded.
	for _, target := range access.Hosts.Localhost() {
		if target.Port < firstOpenPort {
			continue
		}
		listener, err := e.Listen(ctx, int(target.Port))
		if err != nil {
			return fmt.Errorf("opening %s to the sandbox: %w", target, err)
		}
		e.outbound.listeners = append(e.outbound.listeners, listener)
		go proxy.Forward(listener, target)
	}
	listener, err := e.Listen(ctx, 0)
	if err != nil {
		return fmt.Errorf("opening the proxy to the sandbox: %w", err)
	}
	e.outbound.env, e.outbound.listeners = egress.Variables(listener.Addr()), append(e.outbound.listeners, listener)
	go proxy.Serve(listener)
	return nil
}

func (o *outbound) refused(host, why string) {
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

// explain describes the refusals since it was last called.
func (o *outbound) explain() (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var text strings.Builder
	for _, line := range o.pending {
		text.WriteString("\n[" + line + "]")
	}
	o.pending = nil
	return text.String(), o.err
}
