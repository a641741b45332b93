package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// site is a running `nightlab serve`, and a client that has opened the address it printed.
type site struct {
	*process
	home   string
	client *http.Client
}

// serveOnAFreePort are the arguments that start one.
var serveOnAFreePort = []string{"serve", "--addr", "127.0.0.1:0"}

func visit(server *process) *site {
	server.t.Helper()
	server.until("its address", func() bool { return strings.HasSuffix(server.stdout.String(), "\n") })
	jar, err := cookiejar.New(nil)
	require.NoError(server.t, err)
	home, token, _ := strings.Cut(strings.TrimSpace(server.stdout.String()), "/?token=")
	s := &site{process: server, home: home, client: &http.Client{Jar: jar}}
	s.page("/?token=" + token)
	return s
}

func (s *site) get(client *http.Client, path string) (status int, page string) {
	s.t.Helper()
	response, err := client.Get(s.home + path)
	require.NoError(s.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return response.StatusCode, string(body)
}

func (s *site) page(path string) string {
	s.t.Helper()
	status, page := s.get(s.client, path)
	require.Equal(s.t, http.StatusOK, status, page)
	return page
}

func TestPagesFollowARealRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	held := p.model.hold(anyCall)
	run := p.start()
	held.await(run)

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := taken.Addr().String()
	p.golden("address in use", p.nightlab("serve", "--addr", address).exits(2).failure())
	require.NoError(t, taken.Close())

	server := visit(p.nightlab("serve", "--addr", address))
	shows := func(path, text string) {
		server.until(path+" to show "+text, func() bool {
			_, page := server.get(server.client, path)
			return strings.Contains(page, text)
		})
	}
	const trial, diff = "/trial?id=experiment/chore/control/1", `<span class="file">diff --git`
	shows("/", "Under way")
	shows(trial, "control/1: unfinished")
	held.open()
	run.exits(0)
	shows(trial, diff)
	status, _ := server.get(http.DefaultClient, trial)
	require.Equal(t, http.StatusUnauthorized, status)
	server.stop(syscall.SIGINT)
	require.Regexp(t, "^http://"+address+`/\?token=\w{26}\n$`, server.exits(0).stdout)

	file := p.nightlab("report", "--format", "html").exits(0).stdout
	require.Contains(t, file, "pages for 2 of 2 trials")
	require.Contains(t, file, diff)
	p.golden("unknown format", p.nightlab("report", "--format", "pdf").exits(2).failure())
}
