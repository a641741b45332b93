package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// exampleTasks copies an example, with an experiment that needs no model in place of its own.
func exampleTasks(t *testing.T, name, experiment string) *project {
	t.Helper()
	p := newProject(t, nil)
	require.NoError(t, os.CopyFS(p.dir, os.DirFS(filepath.Join("../examples", name))))
	p.nightlab("plan", "experiment.yaml").exits(0) // reads the example's own file, and calls no model
	p.write(files{"experiment.yaml": "attempts: 1\n" + experiment})
	return p
}

const oracleAndNop = "tasks: [tasks/*]\narms: {oracle: {agent: oracle}, nop: {agent: nop}}"

// proves grades each task once solved and once untouched, which costs a fraction of `nightlab check`.
func (p *project) proves(tasks ...string) {
	p.t.Helper()
	want := map[string]float64{}
	for _, task := range tasks {
		want[task+"/oracle/1"], want[task+"/nop/1"] = 1, 0
	}
	p.run(0, "--no-check")
	require.Equal(p.t, want, p.trials().scores())
}

// railsTasks leaves out the app's own suite, which boots Rails for each ticket and moves no score.
func railsTasks(t *testing.T, experiment string) *project {
	t.Helper()
	needPrograms(t, "ruby", "curl", "chromium")
	need(t, exec.Command("ruby", "-e", `%w[railties activerecord sqlite3 puma].each { |name| gem name }`).Run())
	p := exampleTasks(t, "rails", experiment)
	for _, task := range []string{"retire-column", "search", "share-link"} {
		p.edit("tasks/"+task+"/task.yaml", "test: bin/rails test\n", "")
	}
	return p
}

func TestThePythonTasksAreSound(t *testing.T) {
	t.Parallel()
	needPrograms(t, "python3")
	exampleTasks(t, "python-set", oracleAndNop).proves("cache-misses", "free-slots", "job-order", "month-ends", "split-bill")
}

func TestTheGreenfieldTaskIsSound(t *testing.T) {
	t.Parallel()
	exampleTasks(t, "greenfield", oracleAndNop).proves("kv")
}

func TestTheRailsTasksAreSound(t *testing.T) {
	t.Parallel()
	railsTasks(t, oracleAndNop).proves("retire-column", "search", "share-link")
}

func TestAHandRolledShareLinkEarnsATenth(t *testing.T) {
	t.Parallel()
	p := railsTasks(t, "tasks: [tasks/share-link]\narms: {by-hand: {agent: oracle}}")
	const solution = "tasks/share-link/solutions/1.patch"
	// Both still call the API, to no effect, which would satisfy a grep.
	p.edit(solution, "find_signed(token, purpose: :share)",
		"find_signed(token); find_by(id: Rails.application.message_verifier(:share).verified(token))")
	p.edit(solution, "signed_id(purpose: :share, expires_in: 24.hours)",
		"signed_id; Rails.application.message_verifier(:share).generate(id, expires_in: 24.hours)")
	p.run(0, "--no-check")
	require.Equal(t, map[string]float64{"share-link/by-hand/1": 0.10}, p.trials().scores())
}
