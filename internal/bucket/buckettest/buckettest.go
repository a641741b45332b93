// Package buckettest gives tests a real S3 server: SeaweedFS, on loopback, one for each test binary.
package buckettest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket"
)

var server = sync.OnceValues(start)

// New gives the URL of an empty prefix, and the variables with which a child process reaches it.
func New(t testing.TB) (url string, env []string) {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs SeaweedFS's `weed` on the PATH")
	}
	env, err := server()
	require.NoError(t, err)
	return "s3://" + bucketName + "/" + strings.ToLower(rand.Text()[:12]), slices.Clone(env)
}

// URL is New for a test that opens the bucket itself. It sets the variables in
// this process and never restores them, so that tests may run in parallel.
func URL(t testing.TB) string {
	t.Helper()
	url, env := New(t)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		require.NoError(t, os.Setenv(name, value))
	}
	return url
}

// Open opens an empty prefix.
func Open(t testing.TB) *bucket.Bucket {
	t.Helper()
	opened, err := bucket.Open(t.Context(), URL(t))
	require.NoError(t, err)
	return opened
}

const (
	bucketName = "labs"
	region     = "us-east-1"
	keyID      = "made-up-key"
	secret     = "made-up-secret"

	identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "` + keyID + `", "secretKey": "` + secret + `"}]}]}`

	// wrapper kills the server when its input closes. That happens when the test binary ends, however it ends.
	// SeaweedFS puts a socket in /tmp for each gRPC port, and no flag moves them.
	wrapper = `trap '' INT TERM HUP
weed "$@" >log 2>&1 </dev/null &
read -r _
kill -9 $!; wait
for port in $PORTS; do rm -f /tmp/seaweedfs-*-$port.sock; done
rm -rf "$HOME"`
)

var portFlags = []string{
	"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
}

// wrapperInput is the wrapper's standard input. It is global so that the garbage collector never closes it.
var wrapperInput io.Closer

// start gives the variables that point at the server and hide the user's own AWS settings.
func start() ([]string, error) {
	dir, err := os.MkdirTemp("", "nightlab-s3-")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(len(portFlags))
	if err != nil {
		return nil, err
	}
	if err := launch(dir, ports); err != nil {
		return nil, err
	}
	endpoint := "http://127.0.0.1:" + ports[0]
	if err := makeBucket(endpoint); err != nil {
		log, readErr := os.ReadFile(filepath.Join(dir, "log"))
		return nil, errors.Join(fmt.Errorf("weed did not start: %w\n%s", err, log), readErr, wrapperInput.Close())
	}
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + keyID, "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
		"AWS_CONFIG_FILE=" + filepath.Join(dir, "empty"), "AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(dir, "empty"),
		"AWS_EC2_METADATA_DISABLED=true",
	}, nil
}

// freePorts stays below the ports that the kernel hands out, so that no other test's server takes one before weed starts.
func freePorts(count int) (ports []string, err error) {
	for len(ports) < count {
		port := strconv.Itoa(10_000 + mathrand.IntN(20_000))
		listener, listenErr := net.Listen("tcp", "127.0.0.1:"+port)
		if errors.Is(listenErr, syscall.EADDRINUSE) {
			continue
		}
		if listenErr != nil {
			return nil, listenErr
		}
		defer func() { err = errors.Join(err, listener.Close()) }()
		ports = append(ports, port)
	}
	return ports, nil
}

func launch(dir string, ports []string) (err error) {
	for name, text := range map[string]string{"identities.json": identities, "empty": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	args := []string{
		"-c", wrapper, "sh", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=100MiB",
		"-filer", "-s3", "-s3.config=identities.json", "-s3.port.iceberg=0",
	}
	for i, flag := range portFlags {
		args = append(args, "-"+flag+"="+ports[i])
	}
	command := exec.Command("sh", args...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "PORTS=" + strings.Join(ports, " ")}
	if wrapperInput, err = command.StdinPipe(); err != nil {
		return err
	}
	return command.Start()
}

// makeBucket waits until the bucket takes writes.
func makeBucket(endpoint string) error {
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(keyID, secret, ""),
	})
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	often := backoff.WithBackOff(backoff.NewConstantBackOff(50 * time.Millisecond))
	_, err := backoff.Retry(ctx, func() (*s3.CreateBucketOutput, error) {
		return client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucketName)})
	}, often, backoff.WithMaxElapsedTime(time.Minute))
	// A new server takes one write, and holds the next until it is 15 seconds old. No test should meet that.
	for writes := 0; writes < 2 && err == nil; writes++ {
		_, err = backoff.Retry(ctx, func() (*s3.PutObjectOutput, error) {
			return client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucketName), Key: new("ready"), Body: strings.NewReader("yes")})
		}, often)
	}
	return err
}
