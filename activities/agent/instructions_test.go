package agent

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestOnlyAProgramThatLoadsNoFileGetsInstructionsWithItsTicket(t *testing.T) {
	journal, err := transcript.OpenJournal(filepath.Join(t.TempDir(), "journal"))
	require.NoError(t, err)
	defer func() { require.NoError(t, journal.Close()) }()
	job := Job{Ticket: tasks.Ticket{Prompt: "Fix it."}}
	job.Config.Journal, job.Arm.Instructions.Files = journal, instructions.Texts{"AGENTS.md": "Be brief.\n"}
	for agent, want := range map[experiments.Agent]string{
		"builtin": "Fix it.", "codex": "Fix it.", "command": "Fix it.", "mini-swe-agent": "The project's AGENTS.md reads:\n\nBe brief.\n\nFix it.",
	} {
		job.Arm.Agent = agent
		prompt, err := ticketPrompt(t.Context(), job)
		require.NoError(t, err)
		require.Equal(t, want, prompt, agent)
	}
}

func TestABrokenRepositoryNeverLeadsToTheOneAboveIt(t *testing.T) {
	const script = `git init -q; echo rule > AGENTS.md; git add -A
git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm t; before=$(git rev-parse HEAD)
mkdir -p work/.git; (cd work; printf '0 %040d\tAGENTS.md\0' 0 | bash -c "$1")
[ "$(git rev-parse HEAD)" = "$before" ]`
	command := exec.CommandContext(t.Context(), "bash", "-ec", script, "bash", rewriteHistoryScript)
	command.Dir = t.TempDir()
	said, err := command.CombinedOutput()
	require.NoError(t, err, "%s", said)
}
