package e2e

import (
	"encoding/base64"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	maskedKey    = "REDACTEDxxxxxxxxxxxxxxx"
	otherArmsKey = "other-arm-4be07c19d2a3"
	bucketKey    = "bucket/9d2f61c0a7b85e34"
	webhook      = "https://hooks.test/T0/5c8e1f7a"
)

// requireNowhere looks for secrets in the lab, an export, the pages and all that the model was sent.
func (p *project) requireNowhere(trial string, ran output, secrets ...string) {
	p.t.Helper()
	p.nightlab("export", "--to", "out").exits(0)
	server := visit(p.nightlab(serveOnAFreePort...))
	defer server.stop(syscall.SIGINT)
	places := map[string]string{
		"the run's output": ran.stdout + ran.stderr,
		"the HTML report":  p.nightlab("report", "--format", "html").exits(0).stdout,
		"the trial's page": server.page("/trial?id=" + trial),
	}
	for _, call := range p.model.requests() {
		places["a request"] += call.body
	}
	for _, secret := range secrets {
		for place, text := range places {
			require.False(p.t, strings.Contains(text, secret), "%s holds %s", place, secret)
		}
		require.Empty(p.t, p.launch("grep", "-rlF", "--", secret, ".nightlab", "out").exits(1).stdout)
	}
}

func TestPrintedSecretsAreNeverStoredOrPassedOn(t *testing.T) {
	t.Parallel()
	program, err := tinyAgent()
	require.NoError(t, err)
	secrets := []string{fakeKey, otherArmsKey, bucketKey, webhook}
	for name, agent := range map[string]string{"built in": "builtin", "outside": `{command: ['` + program + `', '{{prompt}}']}`} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{
				"shown/keys": strings.Join(secrets, "\n"),
				"experiment.yaml": `
tasks: [tasks/*]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY}
sandbox: {read_only: [shown]}
notify: test -n "$CHAT_WEBHOOK"
attempts: 1
agent: ` + agent + `
arms: {control: {}, other: {agent: nop, model: {key_env: OTHER_KEY}}}`,
				"tasks/print/task.yaml": `
base: 0
test: cat {{project}}/shown/keys; false
tickets:
  - prompt: Print.
    checks:
      - {name: plain, weight: 1, run: 'cat {{project}}/shown/keys; false'}
      - name: report
        weight: 1
        report: report.xml
        tests: [{name: a}]
        run: echo "<testsuite><testcase name='a'><failure>$(cat {{project}}/shown/keys)</failure></testcase></testsuite>" >report.xml`,
				"model.yaml": `behaviours: [{steps: [bash: "head -1 {{project}}/shown/keys", bash: "tee copy <{{project}}/shown/keys"]}]`,
			})
			p.env = append(p.env, "OTHER_KEY="+otherArmsKey, "AWS_SECRET_ACCESS_KEY="+bucketKey, "CHAT_WEBHOOK="+webhook)
			ran := p.run(0, "--no-check", "--verbose")

			const trial = "experiment/print/control/1"
			ticket := p.show(trial).Tickets[0]
			require.Contains(t, outputs(ticket)[0], maskedKey)
			require.Contains(t, ticket.Diff, "\n+"+maskedKey+"\n")
			p.requireNowhere(trial, ran, secrets...)
		})
	}
}

func TestAKeyInAWorkspaceNeverReachesTheAgent(t *testing.T) {
	t.Parallel()
	for name, workspace := range map[string]string{"a folder": "../../app", "a commit": "{git: ../../app}"} {
		t.Run(name, func(t *testing.T) {
			const key = "sk-planted-5f0c9e27b1d4"
			p := newProject(t, files{
				"experiment.yaml":      "tasks: [tasks/*]\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}\nattempts: 1\narms: {control: {}, other: {agent: nop, model: {key_env: APP_KEY}}}",
				"tasks/look/task.yaml": "workspace: " + workspace + "\ntickets: [{prompt: Look., checks: [{name: done, run: test -e done}]}]",
				"app/.env":             "APP_KEY=" + key + "\n",
				"app/large.log":        strings.Repeat("-", 2<<20-5) + key,
				// No mask on output would find the key in base64.
				"model.yaml": `behaviours: [{steps: [bash: base64 .env, bash: "git show HEAD:.env | base64", bash: "tail -c 23 large.log | base64; touch done"]}]`,
			})
			p.git("-C", "app", "init", "--quiet")
			p.git("-C", "app", "add", "--force", ".")
			p.git("-C", "app", "commit", "--quiet", "--message", "Begin")
			withoutKey := slices.Clone(p.env)
			p.env = append(p.env, "APP_KEY="+key)
			ran := p.run(0)

			const trial = "experiment/look/control/1"
			encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
			file := encode("APP_KEY=" + maskedKey + "\n")
			require.Equal(t, []string{file, file, encode(maskedKey)}, outputs(p.show(trial).Tickets[0]))

			p.env = withoutKey
			p.nightlab("regrade", "experiment").exits(0) // it would refuse a workspace with another digest
			p.requireNowhere(trial, ran, key)
		})
	}
}

func TestAStandInKeyChangesNoText(t *testing.T) {
	t.Parallel()
	const source = "import ollama # x"
	p := newProject(t, files{
		"experiment.yaml":      "tasks: [tasks/*]\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}\nattempts: 1\narms: {control: {}}",
		"tasks/look/task.yaml": "workspace: ../../app\ntickets: [{prompt: Look., checks: [{name: c, run: 'true'}]}]",
		"app/main.py":          source,
		"model.yaml":           "behaviours: [{steps: [bash: cat main.py]}]",
	})
	p.env = append(p.env, "OPENAI_API_KEY=ollama", "ANTHROPIC_API_KEY=x")
	p.run(0, "--no-check")
	require.Equal(t, []string{source}, outputs(p.show("experiment/look/control/1").Tickets[0]))
}

func TestPasswordsThatSetupWroteNeverReachTheAgent(t *testing.T) {
	t.Parallel()
	const mirror, proxy = "https://ann:hunter2@mirror.test/simple", "http://ann:Xk3v9Qm2Lp8z@proxy.test:3128"
	p := newProject(t, files{
		"experiment.yaml": oneArm,
		"tasks/look/task.yaml": `
setup:
  - '[[ $PIP_INDEX_URL = *:hunt?r2@* ]] && echo "$PIP_INDEX_URL" >~/pip.conf'
  - echo "$HTTPS_PROXY" >.npmrc
  - '{ seq 300000; echo "$PIP_INDEX_URL"; } >large.lock'
tickets: [{prompt: Look., checks: [{name: c, run: 'true'}]}]`,
		"model.yaml": `behaviours: [{steps: [bash: "tail -qn1 ~/pip.conf .npmrc large.lock | base64 -w0"]}]`,
	})
	p.env = append(p.env, "PIP_INDEX_URL="+mirror, "HTTPS_PROXY="+proxy)
	ran := p.run(0, "--no-check")

	const trial = "experiment/look/control/1"
	seen, err := base64.StdEncoding.DecodeString(outputs(p.show(trial).Tickets[0])[0])
	require.NoError(t, err)
	require.Equal(t, []string{
		"https://ann:REDACTE@mirror.test/simple", "http://ann:REDACTEDxxxx@proxy.test:3128", "https://ann:REDACTE@mirror.test/simple",
	}, strings.Fields(string(seen)))
	p.requireNowhere(trial, ran, "hunter2", "Xk3v9Qm2Lp8z")

	p.edit("tasks/look/task.yaml", ">.npmrc", "; false")
	failure := p.nightlab("check", "experiment.yaml").exits(1).stdout
	require.Contains(t, failure, "http://ann:REDACTEDxxxx@proxy.test:3128")
}

func TestOutputThatIsCutInsideAKeyKeepsNoPartOfIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{
		"experiment.yaml": "tasks: [tasks/*]\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}\nattempts: 1\narms: {control: {}}\nsandbox: {read_only: [shown]}",
		"shown/keys":      strings.Repeat(fakeKey+"..", 1000),
		"model.yaml":      "behaviours: [{steps: [bash: 'cat {{project}}/shown/keys']}]",
	}))
	p.run(0)
	printed := outputs(p.show("experiment/chore/control/1").Tickets[0])[0]
	require.Contains(t, printed, "."+maskedKey[:17]+"\n[... 8616 bytes cut ...]\n"+maskedKey[:15]+".")
}
