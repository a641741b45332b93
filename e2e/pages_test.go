package e2e

import (
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPagesFollowARealRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	held := p.model.hold(anyCall)
	run := p.start()
	held.await(run)

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := taken.Addr().String()
	require.Contains(t, p.nightlab("serve", "--addr", address).exits(2).stderr, "give --addr a free HOST:PORT")
	require.NoError(t, taken.Close())

	server := p.nightlab("serve", "--addr", address)
	shows := func(path, text string) {
		server.until(path+" to show "+text, func() bool {
			response, err := http.Get("http://" + address + path)
			if err != nil {
				return false
			}
			page, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			return strings.Contains(string(page), text)
		})
	}
	const trial, diff = "/trial?id=experiment/chore/control/1", `<span class="file">diff --git`
	shows("/", "Under way")
	shows(trial, "control/1: unfinished")
	held.open()
	run.exits(0)
	shows(trial, diff)
	server.stop(syscall.SIGINT)
	require.Equal(t, "http://"+address+"/\n", server.exits(0).stdout)

	file := p.nightlab("report", "--format", "html").exits(0).stdout
	require.Contains(t, file, "pages for 2 of 2 trials")
	require.Contains(t, file, diff)
	require.Contains(t, p.nightlab("report", "--format", "pdf").exits(2).stderr, "csv or html")
}
