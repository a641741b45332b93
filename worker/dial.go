package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker/embedded"
)

// errNoAddress is the error when neither a flag nor Temporal's settings name a server.
var errNoAddress = badinput.Errorf("a lab in a bucket is run by workers on a Temporal server; name it with --temporal HOST:PORT or TEMPORAL_ADDRESS")

// address says how to reach a Temporal server.
type address struct {
	Outside  string           `json:"outside,omitempty"` // HOST:PORT; if empty, Temporal's variables name it
	Embedded *embedded.Access `json:"embedded,omitempty"`
}

func temporalDir(experiment *notebook.Experiment) string {
	return experiment.Lab.Local("temporal", experiment.Name())
}

func addressPath(experiment *notebook.Experiment) string {
	return filepath.Join(temporalDir(experiment), "address.json")
}

// save leaves a local run's address where other terminals find it.
func (a address) save(experiment *notebook.Experiment) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return renameio.WriteFile(addressPath(experiment), text, 0o600, renameio.WithTempDir(temporalDir(experiment)))
}

// addressOf gives the server of a live run. Only a cluster's has to be named.
func addressOf(experiment *notebook.Experiment, named string) (at address, err error) {
	if experiment.Lab.Bucket != nil {
		return address{Outside: named}, nil
	}
	text, err := os.ReadFile(addressPath(experiment))
	if err != nil {
		return at, err
	}
	return at, json.Unmarshal(text, &at)
}

// server is a client of a Temporal server.
type server struct {
	client.Client
	namespace string
}

func (a address) dial(ctx context.Context, identity string, logger *zap.Logger) (*server, error) {
	if a.Embedded != nil {
		options, err := a.Embedded.ClientOptions()
		if err != nil {
			return nil, err
		}
		return dial(ctx, options, logger)
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, badinput.Errorf("Temporal's settings (the TEMPORAL_ variables, or their file) are wrong: %w", err)
	}
	options.Identity, options.HostPort, options.Namespace = identity, cmp.Or(a.Outside, options.HostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	if options.HostPort == "" {
		return nil, errNoAddress
	}
	connected, err := dial(ctx, options, logger)
	if err != nil {
		return nil, badinput.Errorf("no Temporal server answers at %s; start it, or check the address and the TEMPORAL_ variables. "+
			"A lab in a folder needs none: leave out --temporal (%w)", options.HostPort, err)
	}
	_, err = connected.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace})
	if errors.As(err, new(*serviceerror.NamespaceNotFound)) || errors.As(err, new(*serviceerror.PermissionDenied)) {
		connected.Close()
		return nil, badinput.Errorf("cannot use the namespace %q at %s; check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY (%w)", options.Namespace, options.HostPort, err)
	}
	return connected, nil
}

func dial(ctx context.Context, options client.Options, logger *zap.Logger) (*server, error) {
	// Otherwise the SDK hashes the whole executable, which takes half a second.
	sdkworker.SetBinaryChecksum("nightlab")
	options.Logger = log.NewStructuredLogger(slog.New(zapslog.NewHandler(logger.Core())))
	connected, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return &server{Client: connected, namespace: options.Namespace}, nil
}

// quiet keeps only messages of that level or above, unless --verbose is set.
func quiet(logger *zap.Logger, least zapcore.Level) *zap.Logger {
	if logger.Core().Enabled(zap.DebugLevel) {
		return logger
	}
	return logger.WithOptions(zap.IncreaseLevel(least))
}

func unlessGone(err error) error {
	if errors.As(err, new(*serviceerror.NotFound)) {
		return nil
	}
	return err
}
