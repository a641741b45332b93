package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/worker/embedded"
	"github.com/nightlab-dev/nightlab/workflows"
)

// address says how to reach the Temporal server of a live run.
type address struct {
	Workflow string          `json:"workflow"` // the experiment's workflow id, and its task queue
	Outside  string          `json:"outside,omitempty"`
	Embedded embedded.Access `json:"embedded,omitzero"`
}

// dial takes a way to make the options of an embedded server's client.
func (a address) dial(ctx context.Context, embeddedOptions func() (client.Options, error), logger *zap.Logger) (*link, error) {
	// The SDK warns of every retry. nightlab reports those that matter itself.
	if !logger.Core().Enabled(zap.DebugLevel) {
		logger = zap.NewNop()
	}
	if a.Outside != "" {
		return dialOutside(ctx, a.Outside, "", logger)
	}
	options, err := embeddedOptions()
	if err != nil {
		return nil, err
	}
	return dial(ctx, options, logger)
}

func temporalDir(experiment *notebook.Experiment) string {
	return experiment.Lab.Local("temporal", experiment.Name())
}

func addressPath(experiment *notebook.Experiment) string {
	return filepath.Join(temporalDir(experiment), "address.json")
}

// chooseWorkflow gives the id of the workflow to attach to, or else a new id and
// the one that it replaces. An id also names the task queue, so the trials of a
// replaced workflow never reach this worker.
func (job *Job) chooseWorkflow() (id, replaced string, err error) {
	status, err := job.Experiment.Status()
	if err != nil {
		return "", "", err
	}
	kind := "run"
	if job.Smoke {
		kind = "smoke"
	}
	prefix := fmt.Sprintf("%s@%s.%d.v%d.%s-", job.Experiment.Name(), job.Experiment.Lab.ID, job.Experiment.Plan.Revision, workflows.Version, kind)
	// Without the last run's address there is nothing to attach to.
	last, _ := readAddress(job.Experiment)
	// A workflow that had already decided to end would end again, and none goes back to its invalid trials.
	if strings.HasPrefix(last.Workflow, prefix) && status.Invalid == 0 && (status.State.Live() || status.State == notebook.Interrupted) {
		return last.Workflow, "", nil
	}
	return prefix + strings.ToLower(rand.Text()[:6]), last.Workflow, nil
}

func readAddress(experiment *notebook.Experiment) (at address, err error) {
	text, err := os.ReadFile(addressPath(experiment))
	if err != nil {
		return at, err
	}
	return at, json.Unmarshal(text, &at)
}

// connection is a client, and the embedded server if there is one.
type connection struct {
	*link
	server   *embedded.Server
	workflow string
	replaced string // a workflow that is no longer wanted, if any
}

// connect starts the embedded server unless the job names another, and leaves
// the address where other terminals find it.
func (job *Job) connect(ctx context.Context) (*connection, error) {
	experiment, outside, logger := job.Experiment, job.Temporal, job.Log
	if err := os.MkdirAll(temporalDir(experiment), 0o700); err != nil {
		return nil, err
	}
	id, replaced, err := job.chooseWorkflow()
	if err != nil {
		return nil, err
	}
	c, at := &connection{workflow: id, replaced: replaced}, address{Workflow: id, Outside: outside}
	if outside == "" {
		config := embedded.Config{Path: filepath.Join(temporalDir(experiment), "temporal.db"), Log: logger}
		if c.server, err = embedded.Start(ctx, config); err != nil {
			return nil, fmt.Errorf("starting Temporal: %w", err)
		}
		at.Embedded = c.server.Access()
	}
	if c.link, err = at.dial(ctx, c.server.ClientOptions, logger); err == nil {
		err = at.save(addressPath(experiment))
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (a address) save(path string) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func (c *connection) stop() error {
	if c.link != nil {
		c.Close()
	}
	if c.server == nil {
		return nil
	}
	return c.server.Stop()
}
