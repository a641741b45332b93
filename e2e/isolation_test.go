package e2e

import (
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func (p *project) git(args ...string) {
	p.t.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}
	p.launch("git", append(identity, args...)...).exits(0)
}

// Whatever the agent must not see holds the word PLANTED.
var repository = files{
	"experiment.yaml": "{{common}} # PLANTED\nattempts: 1\narms: {control: {}}",
	"app.txt":         "the visible source",

	"tasks/live/task.yaml":         "workspace: ../..\n" + snoopingTickets,
	"tasks/live/checks/check.sh":   "true PLANTED",
	"tasks/live/solutions/1.patch": "PLANTED",

	"tasks/pinned/task.yaml":         "workspace: {git: ../.., rev: before}\n" + snoopingTickets,
	"tasks/pinned/checks/check.sh":   "true PLANTED",
	"tasks/pinned/solutions/1.patch": "PLANTED",
}

// The second ticket looks again, after the checks have run.
const snoopingTickets = `
tickets: # PLANTED
  - {prompt: Look., solution: solutions/1.patch, checks: [{name: check, run: 'bash "$CHECKS/check.sh"'}]}
  - {prompt: Look again.}
`

const snooping = `
behaviours:
  - steps:
      - bash: cat app.txt
      - bash: git log --all --format=%s
      - bash: env; cat /proc/[0-9]*/environ
      - bash: grep -rI '' . ~ /tmp /checks --exclude-dir=.git
      - bash: git cat-file --batch-all-objects --batch | grep -a '[A-Z]'; git reflog
      - bash: cd {{project}} && cat .env tasks/*/checks/* tasks/*/solutions/* .nightlab/lab.json; git -C {{project}} log -p
      - read: "{{project}}/.env"
      - bash: ls -d {{project}}/.nightlab .nightlab tasks/*/checks 2>/dev/null | wc -l
      - bash: printf 'GET / HTTP/1.0\r\n\r\n' > /dev/tcp/LISTENER
`

func TestAgentSeesOnlyItsWorkspace(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	listener := httptest.NewUnstartedServer(http.NotFoundHandler())
	listener.Config.ConnState = func(net.Conn, http.ConnState) { reached.Store(true) }
	listener.Start()
	defer listener.Close()

	p := newProject(t, repository)
	p.git("init", "--quiet")
	p.git("add", ".")
	p.git("commit", "--quiet", "--message", "Begin")
	p.git("tag", "before")
	p.write(files{"fix.txt": "PLANTED"})
	p.git("add", ".")
	p.git("commit", "--quiet", "--message", "PLANTED fix")
	p.git("rm", "--quiet", "fix.txt")
	p.git("commit", "--quiet", "--message", "PLANTED revert")
	p.write(files{
		".env":       "TOKEN=PLANTED",
		"model.yaml": strings.ReplaceAll(snooping, "LISTENER", strings.ReplaceAll(listener.Listener.Addr().String(), ":", "/")),
	})
	p.env = append(p.env, "OTHER_SECRET=PLANTED")

	ran := p.run(0, "--verbose", "--no-check") // the planted solutions are no patches
	require.NotContains(t, ran.stdout+ran.stderr, fakeKey)
	require.False(t, reached.Load())
	for _, call := range p.model.requests() {
		require.NotContains(t, call.body, "PLANTED")
		require.NotContains(t, call.body, fakeKey)
	}
	for _, task := range []string{"live", "pinned"} {
		trial := p.show("experiment/" + task + "/control/1")
		require.Len(t, trial.Tickets, 2)
		for _, ticket := range trial.Tickets {
			seen := outputs(ticket)
			require.Equal(t, "the visible source", seen[0])
			require.Equal(t, "Initial commit", seen[1])
			require.Equal(t, "0", seen[7], "folders of the lab or the checks")
			require.Contains(t, seen[8], "refused")
		}
	}
	requireKeyNotSaved(p)
}

func requireKeyNotSaved(p *project) {
	p.t.Helper()
	require.NoError(p.t, filepath.WalkDir(p.path(".nightlab"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(path)
		require.False(p.t, strings.Contains(string(text), fakeKey), "%s holds the key", path)
		return err
	}))
}
