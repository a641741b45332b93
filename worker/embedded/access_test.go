package embedded

import (
	"crypto/tls"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

func TestEveryPortAdmitsOnlyItsOwnCertificate(t *testing.T) {
	var listen ports
	server, err := start(t.Context(), Config{Path: newPath(t)}, func() (_ ports, err error) {
		listen, err = freePorts()
		return listen, err
	})
	require.NoError(t, err)
	s := attach(t, server)

	own, err := server.Access().tlsConfig()
	require.NoError(t, err)
	other, err := newAccess("")
	require.NoError(t, err)
	foreign, err := other.tlsConfig()
	require.NoError(t, err)
	// The client trusts the server in each case, so any refusal is the server's.
	presenting := func(certificate *tls.Certificate) credentials.TransportCredentials {
		config := own.Clone()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
		return credentials.NewTLS(config)
	}

	for name, port := range map[string]int{"frontend": listen.frontend, "history": listen.history, "matching": listen.matching} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, codes.Unavailable, call(t, port, insecure.NewCredentials()), "plaintext")
			require.Equal(t, codes.Unavailable, call(t, port, presenting(&tls.Certificate{})), "no certificate")
			require.Equal(t, codes.Unavailable, call(t, port, presenting(&foreign.Certificates[0])), "foreign certificate")
			require.Equal(t, codes.OK, call(t, port, presenting(&own.Certificates[0])), "own certificate")
		})
	}
	s.requireWorks(t)
}

func call(t *testing.T, port int, creds credentials.TransportCredentials) codes.Code {
	t.Helper()
	conn, err := grpc.NewClient(address(port), grpc.WithTransportCredentials(creds))
	require.NoError(t, err)
	_, err = health.NewHealthClient(conn).Check(t.Context(), &health.HealthCheckRequest{})
	require.NoError(t, conn.Close())
	return status.Code(err)
}

func TestAccessWorksAfterJSON(t *testing.T) {
	s := startStack(t, Config{Path: newPath(t)})
	s.requireWorks(t)
	stored, err := json.Marshal(s.server.Access())
	require.NoError(t, err)
	var access Access
	require.NoError(t, json.Unmarshal(stored, &access))

	second := dial(t, access)
	defer second.Close()
	require.Equal(t, 42, result(t, second.GetWorkflow(t.Context(), "works", "")))
}

func TestDamagedAccessIsAnError(t *testing.T) {
	_, err := Access{Certificate: []byte("x")}.ClientOptions()
	require.ErrorContains(t, err, "certificate")
}
