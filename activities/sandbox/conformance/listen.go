package conformance

import (
	"bufio"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

func (b Box) listen() (net.Listener, int) {
	listener, err := b.Listen(b.t.Context(), 0)
	require.NoError(b.t, err)
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func (s Suite) listener(t *testing.T) {
	box := s.start(t)
	listener, port := box.listen()
	_, err := box.Listen(t.Context(), port)
	require.ErrorContains(t, err, "address already in use")

	box.Sh(`echo hello >/dev/tcp/127.0.0.1/$1`, strconv.Itoa(port))
	conn, err := listener.Accept()
	require.NoError(t, err)
	said, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "hello\n", string(said))
	require.NoError(t, conn.Close())

	require.NoError(t, box.Close())
	_, err = listener.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
}

// No client is answered until all have spoken, and each must answer before it gets the rest.
func (s Suite) streams(t *testing.T) {
	const clients, script = 8, `for n in $(seq $2); do
		(exec 3<>/dev/tcp/127.0.0.1/$1; echo $n >&3; read back <&3; echo "got $back" >&3; wc -c <&3 | tr -d ' ') &
	done; wait`
	box := s.start(t)
	listener, port := box.listen()
	ended := make(chan sandbox.Result, 1)
	go func() {
		result, _ := box.Run(t.Context(), sandbox.Command{Script: script, Args: []string{strconv.Itoa(port), strconv.Itoa(clients)}})
		ended <- result
	}()
	said := map[net.Conn]string{}
	for range clients {
		conn, err := listener.Accept()
		require.NoError(t, err)
		said[conn] = readLine(t, bufio.NewReader(conn))
	}
	for conn, number := range said {
		_, err := io.WriteString(conn, number)
		require.NoError(t, err)
		require.Equal(t, "got "+number, readLine(t, bufio.NewReader(conn)))
		_, err = conn.Write(make([]byte, 1<<20))
		require.NoError(t, err)
		require.NoError(t, conn.Close())
	}
	require.Equal(t, sandbox.Result{Output: strings.Repeat("1048576\n", clients)}, <-ended)
}

func readLine(t *testing.T, r *bufio.Reader) string {
	line, err := r.ReadString('\n')
	require.NoError(t, err)
	return line
}
