package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"log/slog"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker/embedded"
	"github.com/nightlab-dev/nightlab/workflows"
)

// address says how to reach the Temporal server of a live run.
type address struct {
	Outside  string          `json:"outside,omitempty"`
	Embedded embedded.Access `json:"embedded,omitzero"`
}

func (a address) dial(ctx context.Context, logger *zap.Logger) (client.Client, error) {
	options := client.Options{HostPort: a.Outside}
	if a.Outside == "" {
		var err error
		if options, err = a.Embedded.ClientOptions(); err != nil {
			return nil, err
		}
	}
	// The SDK warns of every retry. nightlab reports those that matter itself.
	if !logger.Core().Enabled(zap.DebugLevel) {
		logger = zap.NewNop()
	}
	options.Logger = log.NewStructuredLogger(slog.New(zapslog.NewHandler(logger.Core())))
	connected, err := client.DialContext(ctx, options)
	if err != nil && a.Outside != "" {
		return nil, badinput.Errorf("no Temporal server answers at %s; start it, or leave out --temporal to use the built-in one (%w)", a.Outside, err)
	}
	return connected, err
}

func temporalDir(experiment *notebook.Experiment) string {
	return experiment.Lab.Local("temporal", experiment.Name())
}

func addressPath(experiment *notebook.Experiment) string {
	return filepath.Join(temporalDir(experiment), "address.json")
}

// workflowID also names the task queue, so work of an older plan never reaches this worker.
func workflowID(experiment *notebook.Experiment) string {
	return fmt.Sprintf("%s@%s.%d.v%d", experiment.Name(), experiment.Lab.ID, experiment.Plan.Revision, workflows.Version)
}

// connection is a client, and the embedded server if there is one.
type connection struct {
	client.Client
	server *embedded.Server
}

// connect starts the embedded server unless outside names another, and leaves
// the address where other terminals find it.
func connect(ctx context.Context, experiment *notebook.Experiment, outside string, logger *zap.Logger) (*connection, error) {
	if err := os.MkdirAll(temporalDir(experiment), 0o700); err != nil {
		return nil, err
	}
	c, at := &connection{}, address{Outside: outside}
	var err error
	if outside == "" {
		config := embedded.Config{Path: filepath.Join(temporalDir(experiment), "temporal.db"), Log: logger}
		if c.server, err = embedded.Start(ctx, config); err != nil {
			return nil, fmt.Errorf("starting Temporal: %w", err)
		}
		at.Embedded = c.server.Access()
	}
	if c.Client, err = at.dial(ctx, logger); err == nil {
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
	if c.Client != nil {
		c.Close()
	}
	if c.server == nil {
		return nil
	}
	return c.server.Stop()
}
