package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/proxy"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Identify returns the name and version of an outside agent, if it can start in the sandbox.
func Identify(ctx context.Context, env Environment, arm experiments.Arm, installation Installation) (string, error) {
	p, err := findProgram(ctx, env, arm, installation)
	if err == nil {
		err = p.writeFiles(ctx)
	}
	if err != nil {
		return "", err
	}
	return p.version(ctx)
}

// workOutside runs the program once, from the ticket's start, with the gateway as its model server.
func workOutside(ctx context.Context, job Job) error {
	p, err := findProgram(ctx, job.Environment, job.Arm, job.Installation)
	if err != nil {
		return err
	}
	contextSize, err := job.Gateway.ContextSize(ctx, job.Config.Model)
	if err != nil {
		return err
	}
	p.setContext(contextSize)
	listener, err := job.Environment.Listen(ctx, 0)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // the server may have closed it
	p.values.Origin, p.values.Key = "http://"+listener.Addr().String(), "nightlab-"+rand.Text()
	if p.values.Prompt, err = ticketPrompt(ctx, job); err != nil {
		return err
	}
	record, err := p.setUp(ctx, job.Config.Journal)
	if err != nil {
		return err
	}
	if err := (ArmFiles{Arm: job.Arm, Store: job.Store, Environment: job.Environment}).installSkills(ctx); err != nil {
		return err
	}
	ended, err := p.converse(ctx, job, listener)
	if err != nil {
		return err
	}
	journal := job.Config.Journal
	if done := journal.Transcript(); !ended.asked || len(done.Turns) == 0 && done.Outcome == transcript.Finished {
		// No model took part, so this is an infrastructure error, and the outcome must not be graded.
		_, err := journal.Rewind()
		return errors.Join(ended.noReplyError(record.Version), err)
	}
	if ended.stopped {
		return nil
	}
	record.ExitCode, record.Output = &ended.ExitCode, ended.Output
	return journal.Program(record)
}

// converse serves the program until one of the two ends the ticket, and journals the outcome.
func (p *program) converse(ctx context.Context, job Job, listener net.Listener) (ending, error) {
	meter := &askedMeter{Meter: job.Config.Meter}
	job.Config.Meter = meter
	serving, abandon := context.WithCancel(ctx)
	defer abandon()
	handler, err := serve(serving, job, p)
	if err != nil {
		return ending{}, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	ended, err := p.run(ctx, handler.Done())
	_ = server.Close() // a dead sandbox has closed the listener
	if err == nil {
		err = p.clearState(ctx)
	}
	if err != nil {
		abandon()
	}
	err = cmp.Or(err, handler.Finish())
	ended.asked = meter.asked.Load()
	return ended, err
}

// askedMeter records whether any request was about to go to the model.
type askedMeter struct {
	gateway.Meter
	asked atomic.Bool
}

func (m *askedMeter) Admit() error {
	m.asked.Store(true)
	return m.Meter.Admit()
}

// setUp gives the program its files, and journals its version.
func (p *program) setUp(ctx context.Context, journal *transcript.Journal) (record transcript.Program, err error) {
	// A crash may have kept the last ticket from tidying up.
	if err := p.clearState(ctx); err != nil {
		return record, err
	}
	if err := p.writeFiles(ctx); err != nil {
		return record, err
	}
	if record.Version, err = p.version(ctx); err != nil {
		return record, err
	}
	if err := p.agree(record.Version); err != nil {
		return record, err
	}
	return record, journal.Program(record)
}

func serve(ctx context.Context, job Job, p *program) (*proxy.Proxy, error) {
	config, err := job.config(nil)
	if err != nil {
		return nil, err
	}
	return proxy.Start(ctx, job.Gateway, config, proxy.Agent{
		Key: p.values.Key, Prompt: p.values.Prompt, System: p.values.System, AllowWebTools: job.Arm.Program.WebTools,
		Changes: func() ([]string, error) {
			if err := job.Environment.Checkpoint(); err != nil {
				return nil, err
			}
			return job.Environment.Changes()
		},
	})
}

// ending is how a program's run ended.
type ending struct {
	sandbox.Result
	stopped bool // nightlab killed it, so Result is empty
	asked   bool // it made at least one model request
}

// run waits for the program, and ends it once done is closed.
func (p *program) run(ctx context.Context, done <-chan struct{}) (ending, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-done:
			stop()
		case <-running.Done():
		}
	}()
	result, err := p.env.Run(running, p.command())
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return ending{stopped: true}, nil
	}
	return ending{Result: result}, err
}

func (e ending) noReplyError(name string) error {
	how := fmt.Sprintf("ended with exit code %d", e.ExitCode)
	if e.stopped {
		how = "ran out of time"
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s %s before it got a reply from the model\n%s", name, how, tail(e.Output))))
}
