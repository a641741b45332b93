package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// link is a client of a Temporal server.
type link struct {
	client.Client
	namespace string
}

func dial(ctx context.Context, options client.Options, logger *zap.Logger) (*link, error) {
	// Else the SDK hashes the whole executable, which takes half a second.
	sdkworker.SetBinaryChecksum("nightlab")
	options.Logger = log.NewStructuredLogger(slog.New(zapslog.NewHandler(logger.Core())))
	connected, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return &link{Client: connected, namespace: options.Namespace}, nil
}

// dialOutside takes all but the address from Temporal's usual variables and file, and that too if it is empty.
func dialOutside(ctx context.Context, address, identity string, logger *zap.Logger) (*link, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, badinput.Errorf("Temporal's settings (the TEMPORAL_ variables, or their file) are wrong: %w", err)
	}
	options.HostPort, options.Namespace = cmp.Or(address, options.HostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	if options.Identity = identity; options.HostPort == "" {
		return nil, ErrNoAddress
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

// ErrNoAddress is the error when neither a flag nor Temporal's settings name a server.
var ErrNoAddress = badinput.Errorf("a lab in a bucket is run by workers on a Temporal server; name it with --temporal HOST:PORT or TEMPORAL_ADDRESS")
