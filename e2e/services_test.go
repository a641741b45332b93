package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChecksUseTheirOwnCopysServices(t *testing.T) {
	t.Parallel()
	needPrograms(t, "node", "curl", "chromium")
	p := newProject(t, files{
		"experiment.yaml": "name: web\n{{common}}\nattempts: 2\nconcurrency: 4\narms: {control: {}, told: {prompt: {append: Greet.}}}",
		"tasks/page/task.yaml": `
workspace: workspace
allow_hosts: {checks: [registry.test]}
start: [{run: node server.js, ready: curl -fsS localhost:3000}]
tickets:
  - prompt: Change the word.
    checks:
      - {name: http, run: "curl -fsS localhost:3000/word | grep -x hello"}
      - name: browser
        run: |
          curl -fsS localhost:3000/word | grep -qx hello &&
            chromium --headless --no-sandbox --dump-dom http://localhost:3000 | grep '<p>HELLO'
`,
		"tasks/page/workspace/word": "bye",
		"tasks/page/workspace/server.js": `
const word = require('fs').readFileSync('word', 'utf8').trim()
const page = '<!doctype html><p></p><script>document.querySelector("p").textContent = "' + word + '".toUpperCase()</script>'
setTimeout(() => require('http').createServer((request, reply) => reply.end(request.url == '/word' ? word : page)).listen(3000), 200)
`,
		"model.yaml": `
behaviours:
  - {when: {ticket: Greet}, steps: [bash: "curl -fsS localhost:3000/word; echo hello > word"]}
  - steps: [bash: "echo 'throw new Error(` + "`no luck`" + `)' > server.js"]
`,
	})
	p.run(0)
	require.Equal(t, map[string]float64{"page/control/1": 0, "page/control/2": 0, "page/told/1": 1, "page/told/2": 1}, p.trials().scores())
	require.Equal(t, []string{"bye"}, outputs(p.show("web/page/told/1").Tickets[0]))
	broken := p.show("web/page/control/1").Tickets[0].Graded.Checks[0].Output
	cause, _, _ := strings.Cut(broken, "\n") // the rest is Node's stack trace
	p.golden("check", cause)
	require.Contains(t, broken, "Error: no luck")
}

func TestAServiceThatIsNeverReadyShowsItsOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneArm,
		"model.yaml":      "behaviours: [{steps: [say: Done.]}]",
		"tasks/slow/task.yaml": `
start: [{run: echo warming $((1+1)); sleep 999, ready: test -f up, timeout: 1s}]
tickets: [{prompt: Go., checks: [{name: done, run: test -f done}]}]`,
	})
	p.golden("run", p.run(2).failure())
}
