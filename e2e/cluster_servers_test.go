//go:build cluster

package e2e

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const otherNamespace = "study"

// temporalServer is `temporal server start-dev`, with a file that lets it start again.
type temporalServer struct {
	home    *project
	address string
	process *process
}

func startTemporal(t testing.TB) *temporalServer {
	_, err := exec.LookPath("temporal")
	need(t, err)
	s := &temporalServer{home: newProject(t, files{"temporal.toml": ""}), address: unusedAddress(t)}
	s.home.env = append(s.home.env, "TEMPORAL_CONFIG_FILE="+s.home.path("temporal.toml"))
	s.start()
	return s
}

func (s *temporalServer) start() {
	_, port, err := net.SplitHostPort(s.address)
	require.NoError(s.home.t, err)
	s.process = s.home.launch("temporal", "server", "start-dev", "--headless", "--log-level", "never",
		"--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db", "--namespace", otherNamespace,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	s.process.until("Temporal to answer", func() bool {
		ctx, cancel := context.WithTimeout(s.home.t.Context(), time.Second)
		defer cancel()
		connection := s.dial()
		_, err := workflowservice.NewWorkflowServiceClient(connection).
			ListWorkflowExecutions(ctx, &workflowservice.ListWorkflowExecutionsRequest{Namespace: otherNamespace})
		require.NoError(s.home.t, connection.Close())
		return err == nil
	})
}

func (s *temporalServer) restart() {
	s.process.stop(syscall.SIGKILL)
	s.start()
}

func (s *temporalServer) dial() *grpc.ClientConn {
	connection, err := grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(s.home.t, err)
	return connection
}

func (s *temporalServer) service(t testing.TB) workflowservice.WorkflowServiceClient {
	connection := s.dial()
	t.Cleanup(func() { require.NoError(t, connection.Close()) })
	return workflowservice.NewWorkflowServiceClient(connection)
}

// behindTLS gives the address of a front that wants TLS and the API key, and the file of its certificate.
func (s *temporalServer) behindTLS(t testing.TB, apiKey string) (address, certificate string) {
	guarded := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+apiKey) {
			return nil, status.Error(codes.Unauthenticated, "wrong API key")
		}
		return next(ctx, request)
	}))
	forward, err := proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{Client: s.service(t), DisableHeaderForwarding: true})
	require.NoError(t, err)
	workflowservice.RegisterWorkflowServiceServer(guarded, forward)
	front := httptest.NewUnstartedServer(guarded)
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)

	certificate = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o644))
	return front.Listener.Addr().String(), certificate
}

// bucketLink stands before the S3 server, and drops every request while it is down.
type bucketLink struct {
	url     string
	down    atomic.Bool
	dropped atomic.Int64
}

func newBucketLink(t testing.TB, endpoint string) *bucketLink {
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	link, forward := &bucketLink{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if link.down.Load() {
			link.dropped.Add(1)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	link.url = server.URL
	return link
}
