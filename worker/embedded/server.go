// Package embedded runs a Temporal server inside this process, on one SQLite file.
//
// The server listens on loopback only, admits only holders of its [Access], and contacts nobody.
// It keeps no list of workflows: find them by id.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
)

// launchAttempts bounds how often the server picks new ports after losing one to another program.
const launchAttempts = 5

// Config says where a server keeps its state.
type Config struct {
	// Path is the SQLite file, in a folder that exists. The caller makes sure that no other server
	// uses it. A file that is missing, damaged or from another server version starts afresh.
	Path string
	// Log gets the server's messages at debug level. By default they are dropped.
	Log *zap.Logger
}

// Server is a running Temporal server.
type Server struct {
	access Access
	board  switchboard
	stop   func() error
}

// Start starts a server. The context bounds the start only; call [Server.Stop] to end the server.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	return start(ctx, cfg, freePorts)
}

// Access returns what a client needs to connect. It is new at every start.
func (s *Server) Access() Access { return s.access }

// ClientOptions is [Access.ClientOptions] for a client in this process, whose calls skip the network.
func (s *Server) ClientOptions() (client.Options, error) {
	options, err := s.access.ClientOptions()
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, s.board.dialOption())
	return options, err
}

// Stop ends the server and closes its file. Stop workers first. Calling it again does nothing.
func (s *Server) Stop() error { return s.stop() }

func start(ctx context.Context, cfg Config, pickPorts func() (ports, error)) (*Server, error) {
	if cfg.Log == nil {
		cfg.Log = zap.NewNop()
	}
	db, err := openDatabase(ctx, cfg.Path, cfg.Log)
	if err != nil {
		return nil, fmt.Errorf("open workflow database %s: %w", cfg.Path, err)
	}
	for attempt := 1; ; attempt++ {
		server, err := launch(ctx, db, cfg.Log, pickPorts)
		if err == nil {
			return server, nil
		}
		if !errors.Is(err, errCannotListen) || attempt == launchAttempts {
			return nil, errors.Join(fmt.Errorf("start the embedded Temporal server: %w", err), db.close())
		}
	}
}

func launch(ctx context.Context, db *database, log *zap.Logger, pickPorts func() (ports, error)) (*Server, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	listen, err := pickPorts()
	if err != nil {
		return nil, err
	}
	access, err := newAccess(address(listen.frontend))
	if err != nil {
		return nil, err
	}
	tlsConfig, err := access.tlsConfig()
	if err != nil {
		return nil, err
	}
	logger, board := &serverLogger{log: log}, switchboard{}
	services, err := assemble(board, serverOptions(db, listen, tlsConfig, logger))
	if err != nil {
		return nil, err
	}
	if err := services.Start(); err != nil {
		return nil, err
	}
	stop := sync.OnceValue(func() error {
		logger.stopping.Store(true)
		return errors.Join(services.Stop(), db.close())
	})
	if err := awaitFrontend(ctx, board); err != nil {
		return nil, errors.Join(err, stop())
	}
	return &Server{access: access, board: board, stop: stop}, nil
}

// awaitFrontend waits out the moment after the start in which the frontend refuses calls.
func awaitFrontend(ctx context.Context, board switchboard) error {
	ask := board[workflowservice.WorkflowService_GetSystemInfo_FullMethodName]
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if _, err := ask(ctx, func(any) error { return nil }); serviceerror.ToStatus(err).Code() != codes.Unavailable {
			return err
		}
	}
	return ctx.Err()
}

// assemble builds the services and binds their ports.
func assemble(board switchboard, options []temporal.ServerOption) (services temporal.Server, err error) {
	defer recoverListenFailure(&err)
	return temporal.NewServerFx(serverModule(board), options...)
}
