package embedded

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/rpc/encryption"
	"google.golang.org/grpc"
)

// serverName is the name in the certificate. It is never looked up.
const serverName = "nightlab"

// Access is all that a client needs to reach one running server. It holds a private key, so store
// it where only its owner can read it.
type Access struct {
	HostPort  string `json:"host_port"`
	Namespace string `json:"namespace"`
	// Certificate and Key are in PEM form. The server and its clients both present them.
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// ClientOptions returns the options for [client.Dial]. The caller adds its logger.
func (a Access) ClientOptions() (client.Options, error) {
	tlsConfig, err := a.tlsConfig()
	if err != nil {
		return client.Options{}, err
	}
	return client.Options{
		HostPort:  a.HostPort,
		Namespace: a.Namespace,
		// These heartbeats only feed a list of workers. Activity heartbeats are not affected.
		WorkerHeartbeatInterval: -1,
		ConnectionOptions: client.ConnectionOptions{
			TLS:             tlsConfig,
			GrpcCompression: &client.GrpcCompressionNone{},
			DialOptions:     []grpc.DialOption{grpc.WithNoProxy()},
			// A busy machine can starve the server for longer than the SDK's five seconds.
			GetSystemInfoTimeout: time.Minute,
		},
	}, nil
}

// newAccess makes a key and a self-signed certificate for one start of the server.
func newAccess(hostPort string) (Access, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return Access{}, err
	}
	template := &x509.Certificate{
		DNSNames: []string{serverName},
		// The key dies with the server; dates would only let a changed clock lock clients out.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return Access{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return Access{}, err
	}
	return Access{
		HostPort:    hostPort,
		Namespace:   namespace,
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}, nil
}

// tlsConfig serves both ends of a connection: each presents the certificate and trusts no other.
func (a Access) tlsConfig() (*tls.Config, error) {
	pair, err := tls.X509KeyPair(a.Certificate, a.Key)
	if err != nil {
		return nil, fmt.Errorf("read the embedded server's certificate: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   serverName,
		Certificates: []tls.Certificate{pair},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}, nil
}

// mutualTLS gives every listener and internal client of the server the same configuration.
// An authorizer would guard the frontend only, and leave the other two ports open.
type mutualTLS struct{ config *tls.Config }

func (m mutualTLS) GetInternodeServerConfig() (*tls.Config, error)           { return m.config, nil }
func (m mutualTLS) GetInternodeClientConfig() (*tls.Config, error)           { return m.config, nil }
func (m mutualTLS) GetFrontendServerConfig() (*tls.Config, error)            { return m.config, nil }
func (m mutualTLS) GetFrontendClientConfig() (*tls.Config, error)            { return m.config, nil }
func (m mutualTLS) GetRemoteClusterClientConfig(string) (*tls.Config, error) { return m.config, nil }

func (mutualTLS) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
