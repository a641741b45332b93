package embedded

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

const (
	victimPathVariable = "EMBEDDED_TEST_VICTIM_PATH"
	victimChildren     = 30
)

// The killed process has proxy and tracing variables that point at a listener, which must stay unused.
func TestKilledServerResumesAndContactsNobody(t *testing.T) {
	if path := os.Getenv(victimPathVariable); path != "" {
		runVictim(t, path)
	}
	outside := listen(t)
	url := "http://" + outside.Addr().String()
	path := newPath(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 4 {
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), victimPathVariable+"="+path,
			"HTTPS_PROXY="+url, "HTTP_PROXY="+url, "NO_PROXY=", "no_proxy=",
			"OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_BSP_SCHEDULE_DELAY=1")
		killOnceReady(t, victim, time.Duration(random.IntN(100))*time.Millisecond)
	}

	s := startStack(t, Config{Path: path})
	require.Equal(t, victimChildren*(victimChildren-1), result(t, s.client.GetWorkflow(t.Context(), "parent", "")))
	require.NoError(t, outside.SetDeadline(time.Now().Add(10*time.Millisecond)))
	_, err := outside.Accept()
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func runVictim(t *testing.T, path string) {
	log, err := zap.NewProduction()
	require.NoError(t, err)
	startStack(t, Config{Path: path, Log: log}).begin(t, "parent", "parentWorkflow", victimChildren, 8)
	fmt.Println("ready")
	time.Sleep(time.Minute)
	t.Fatal("not killed")
}

func killOnceReady(t *testing.T, victim *exec.Cmd, delay time.Duration) {
	t.Helper()
	var stderr bytes.Buffer
	victim.Stderr = &stderr
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "ready\n", line)

	time.Sleep(delay)
	require.NoError(t, victim.Process.Kill())
	require.ErrorContains(t, victim.Wait(), "killed")
	require.Empty(t, stderr.String())
}
