package e2e

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := exec.LookPath(name)
		need(t, err)
	}
}

// registry serves one npm package on a loopback address.
type registry struct {
	host     string
	requests atomic.Int32
}

func newRegistry(t *testing.T, address string) *registry {
	listener, err := net.Listen("tcp", address+":0")
	require.NoError(t, err)
	r := &registry{host: listener.Addr().String()}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: r}}
	server.Start()
	t.Cleanup(server.Close)
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	manifest := fmt.Sprintf(`{"name": "tiny", "version": "1.0.0", "dist": {"tarball": "http://%s/tiny.tgz"}}`, r.host)
	if request.URL.Path != "/tiny.tgz" {
		_, _ = fmt.Fprintf(w, `{"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}`, manifest)
		return
	}
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	err := archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
	_, writeErr := io.WriteString(archive, manifest)
	if errors.Join(err, writeErr, archive.Close(), zipped.Close()) != nil {
		panic(http.ErrAbortHandler)
	}
}

const oneArm = "{{common}}\nattempts: 1\narms: {control: {}}\n"

func TestEachPhaseReachesOnlyItsHosts(t *testing.T) {
	t.Parallel()
	needBinary(t)
	needPrograms(t, "npm", "curl")
	packages, other, local := newRegistry(t, "127.0.0.2"), newRegistry(t, "127.0.0.2"), newRegistry(t, "127.0.0.1")
	fill := strings.NewReplacer("PACKAGES", packages.host, "OTHER", other.host, "LOCAL", local.host).Replace
	p := newProject(t, files{
		"experiment.yaml": "name: net\n" + oneArm,
		"tasks/dep/task.yaml": fill(`
allow_hosts: {agent: ["PACKAGES"], checks: ["LOCAL"]}
tickets:
  - prompt: Install tiny.
    checks:
      - {name: installed, run: test -f node_modules/tiny/package.json}
      - {name: own-hosts, run: "curl -fsS http://LOCAL/ && ! curl -fsS http://PACKAGES/"}
`),
		"model.yaml": fill(`
behaviours:
  - steps:
      - bash: npm install --no-audit --no-update-notifier --registry http://PACKAGES tiny
      - bash: curl -fsS http://OTHER/
      - bash: curl -fsS https://OTHER/
      - bash: curl -fsS --noproxy '*' http://PACKAGES/
      - bash: curl -fsS http://LOCAL/
`),
	})
	require.Contains(t, p.run(0).stderr, other.host)
	require.Equal(t, map[string]float64{"dep/control/1": 1}, p.trials().scores())
	require.Zero(t, other.requests.Load())

	ticket := p.show("net/dep/control/1").Tickets[0]
	said, refused := outputs(ticket), other.host+": it is not in allow_hosts"
	require.Contains(t, said[0], "added 1 package")
	require.Contains(t, said[1], refused)
	require.Contains(t, said[2], refused)
	require.Contains(t, said[3], "curl: (7)")
	require.Contains(t, said[4], "curl: (7)")
	require.Equal(t, []notebook.Refusal{{Host: other.host, Why: "it is not in allow_hosts"}}, ticket.Graded.Refused)
	p.golden("show", paragraphsWith(p.nightlab("show", "net/dep/control/1").exits(0).stdout, "Refused"))

	p.edit("tasks/dep/task.yaml", fill(`["LOCAL"]`), "[]")
	p.nightlab("regrade", "net").exits(0)
	require.Equal(t, map[string]float64{"dep/control/1": 0}, p.trials().scores())
}

func TestAPolicyThatCannotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":     "tasks: [tasks/*]\nagent: nop\nsandbox: {kind: none, allow_hosts: [registry.test]}\narms: {control: {}}",
		"tasks/dep/task.yaml": "tickets: [{prompt: Go., checks: [{name: done, run: test -f done}]}]",
	})
	p.golden("run", p.run(2).failure())
}
