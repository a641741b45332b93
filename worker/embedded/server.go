// Package embedded runs a Temporal server inside this process, on one SQLite file.
//
// The server listens on loopback only, admits only holders of its [Access], and contacts nobody.
// It keeps no list of workflows: find them by id.
package embedded

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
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
	stop   func() error
}

// Start starts a server. The context bounds the start only; call [Server.Stop] to end the server.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	return start(ctx, cfg, freePorts)
}

// Access returns what a client needs to connect. It is new at every start.
func (s *Server) Access() Access { return s.access }

// Stop ends the server and releases its file. Stop workers and close clients first. Calling it again does nothing.
func (s *Server) Stop() error { return s.stop() }

func start(ctx context.Context, cfg Config, pickPorts func() (ports, error)) (*Server, error) {
	if cfg.Log == nil {
		cfg.Log = zap.NewNop()
	}
	database, err := openDatabase(ctx, cfg.Path, cfg.Log)
	if err != nil {
		return nil, fmt.Errorf("open workflow database %s: %w", cfg.Path, err)
	}
	release := func() {
		// Nothing is lost if this fails, as on a full disk: the next start reads the log.
		if err := releaseDatabase(database); err != nil {
			cfg.Log.Debug("releasing the workflow database", zap.Error(err))
		}
	}
	for attempt := 1; ; attempt++ {
		access, stop, err := launch(ctx, database, cfg.Log, pickPorts)
		if err == nil {
			return &Server{access: access, stop: sync.OnceValue(func() error { defer release(); return stop() })}, nil
		}
		if !errors.Is(err, errCannotListen) || attempt == launchAttempts {
			release()
			return nil, fmt.Errorf("start the embedded Temporal server: %w", err)
		}
	}
}

// launch starts the services on new ports, and returns once they answer.
func launch(ctx context.Context, database *config.SQL, log *zap.Logger, pickPorts func() (ports, error)) (access Access, stop func() error, err error) {
	defer recoverListenFailure(&err)
	listen, err := pickPorts()
	if err != nil {
		return access, nil, err
	}
	if access, err = newAccess(address(listen.frontend)); err != nil {
		return access, nil, err
	}
	tlsConfig, err := access.tlsConfig()
	if err != nil {
		return access, nil, err
	}
	logger := &serverLogger{log: log}
	services, err := temporal.NewServer(serverOptions(database, listen, tlsConfig, logger)...)
	if err != nil {
		return access, nil, err
	}
	if err := services.Start(); err != nil {
		return access, nil, err
	}
	stop = func() error {
		logger.stopping.Store(true)
		return services.Stop()
	}
	if err := awaitFrontend(ctx, access.HostPort, tlsConfig); err != nil {
		return access, nil, errors.Join(err, stop())
	}
	return access, stop, nil
}

// awaitFrontend waits out the moment after the start in which the frontend refuses calls.
func awaitFrontend(ctx context.Context, hostPort string, tlsConfig *tls.Config) (err error) {
	conn, err := grpc.NewClient(hostPort, grpc.WithTransportCredentials(credentials.NewTLS(tlsConfig)), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	for frontend := workflowservice.NewWorkflowServiceClient(conn); ; time.Sleep(time.Millisecond) {
		_, err := frontend.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
		if ctx.Err() != nil || status.Code(err) != codes.Unavailable {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

const loopback = "127.0.0.1"

// ports are where the server's three services listen.
type ports struct{ frontend, history, matching int }

// freePorts finds three unused ports. The server takes only numbers, not listeners, so another
// program may still take one before the server binds it.
func freePorts() (free ports, err error) {
	for _, port := range []*int{&free.frontend, &free.history, &free.matching} {
		listener, listenErr := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if listenErr != nil {
			return ports{}, listenErr
		}
		// Each stays open until all are chosen, so that the three differ.
		defer func() { err = errors.Join(err, listener.Close()) }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return free, nil
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
