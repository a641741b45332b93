package tasks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const oneTicket = "tickets:\n- prompt: Do it.\n  checks: [{name: done, run: true}]\n"

// load writes a task named quiz and loads it.
func load(t *testing.T, files map[string]string) (Task, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "quiz")
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	file, err := Read(dir)
	if err != nil {
		return Task{}, err
	}
	return NewImporter(store, []*File{file}, nil).Import(t.Context(), file)
}

func mustLoad(t *testing.T, files map[string]string) Task {
	t.Helper()
	task, err := load(t, files)
	require.NoError(t, err)
	return task
}

func TestDefaults(t *testing.T) {
	require.Equal(t, Task{
		Name: "quiz", Base: 1,
		Tickets: []Ticket{{Prompt: "Do it.", Checks: []Check{{Name: "done", Run: "true", Timeout: 10 * time.Minute}}}},
	}, mustLoad(t, map[string]string{FileName: oneTicket}))
}

func TestEveryKey(t *testing.T) {
	const patch = "--- a\r\n+++ b\r\n+caf\xe9\r\n"
	task := mustLoad(t, map[string]string{
		"workspace/a.rb": "a", "checks/a.rb": "b", "solutions/1.patch": patch, "2.md": "\uFEFFTwo\r\nlines\r\n",
		FileName: `
suite: multi-step
tags: rails
workspace: workspace
ignore: [log/]
requires: [ruby]
setup: bundle install
start: [bin/db]
attempts: 2
budget: {ticket: {time: 90m, turns: 7}, trial: {cost: 1.5}}
restore: [./test/, Rakefile]
tickets:
  - prompt: One
    solution: solutions/1.patch
    checks:
      - {name: a, run: ruby "$CHECKS/a.rb", until: 1, timeout: 5s, exclusive: true}
  - file: 2.md
    checks:
      - {name: b, run: b, weight: 3}
`})
	require.NotEmpty(t, task.Workspace)
	require.NotEmpty(t, task.CheckFiles)
	require.Equal(t, Task{
		Name: "quiz", Suite: "multi-step", Tags: []string{"rails"}, Attempts: 2,
		Budget:    Budget{TicketTime: 90 * time.Minute, TicketTurns: 7, TrialCost: 1.5},
		Workspace: task.Workspace, CheckFiles: task.CheckFiles,
		Ignore: []string{"log/"}, Requires: []string{"ruby"}, Setup: []string{"bundle install"}, Start: []Service{{Run: "bin/db"}},
		Restore: []string{"Rakefile", "test"}, Base: 0.5,
		Tickets: []Ticket{
			{Prompt: "One", Solution: patch, Checks: []Check{{Name: "a", Run: `ruby "$CHECKS/a.rb"`, Until: 1, Timeout: 5 * time.Second, Exclusive: true}}},
			{Prompt: "Two\nlines", Checks: []Check{{Name: "b", Run: "b", Weight: 3, Timeout: 10 * time.Minute}}},
		},
	}, task)

	stored, err := json.Marshal(task)
	require.NoError(t, err)
	var back Task
	require.NoError(t, json.Unmarshal(stored, &back))
	require.Equal(t, task, back)
}

func TestMistakes(t *testing.T) {
	check := func(keys string) string {
		return "tickets:\n- prompt: a\n  checks:\n  - {name: a, run: a" + keys + "}\n"
	}
	for _, c := range []struct{ text, want string }{
		{"suite: a", `:1: the task has no tickets`},
		{"tickets:\n- prompt: a", `:2: the task has no checks`},
		{"tickets:\n- checks: []", `:2: the ticket's prompt is empty`},
		{"tickets:\n- prompt: a\n  file: b", `:3: the ticket has both`},
		{"tickets:\n- file: gone.md", `gone.md: there is no such file`},
		{"tickets:\n- prompt: a\n  solution: gone.patch", `task.yaml:3: `},
		{"tickets:\n- prompt: a\n  checks: [{name: a}]", `:3: an item of checks has no "run"`},
		{"tickets:\n- prompt: a\n  checks: [{name: a, run: ' '}]", `:3: the check's command is empty`},
		{check(", weight: 0"), `:4: weight cannot be "0"; make it more than 0`},
		{check(", weight: -1"), `:4: weight cannot be "-1"`},
		{check(", timeout: 30"), `:4: timeout cannot be "30"; add a unit`},
		{check(", weight: 1"), `doing nothing would score 0.5`},
		{check(", weight: 1, until: 1"), `:4: a check with a weight is scored after the last ticket`},
		{check(", until: 2"), `:4: until is 2, but this check starts at ticket 1 of 1`},
		{check(", until: 1") + "- prompt: b", `:5: every check ends before the last ticket`},
		{oneTicket + "- prompt: b\n  checks: [{name: b, run: b, until: 1}]", `:5: until is 1, but this check starts at ticket 2 of 2; use a number from 2 to 2`},
		{oneTicket + "- prompt: b\n  checks: [{name: done, run: b}]", `:5: a check named "done" is already on line 3`},
		{oneTicket + "base: 1.5", `:4: base cannot be "1.5"; make it at most 1`},
		{oneTicket + "base: -0.1", `:4: base cannot be "-0.1"`},
		{oneTicket + "base: 0.4", `:4: base is below 1 with no optional checks`},
		{oneTicket + "restore:\n- test\n- a/../../b", `:6: restore path "a/../../b" is not inside the workspace`},
		{oneTicket + "restore: /etc", `:4: restore path "/etc" is not inside`},
		{oneTicket + "restore: .", `:4: restore path "." is not inside`},
		{oneTicket + "restore: 'test/*.[rb'", `:4: restore "test/*.[rb" is not a valid pattern`},
		{oneTicket + "workspace: gone", `:4: there is no folder`},
		{oneTicket + "workspace: checks", `:4: the workspace is in checks/`},
		{oneTicket + "workspace: {rev: main}", `:4: workspace has no "git"`},
		{oneTicket + "workspace: {git: .}", `:4: cannot read the workspace`},
		{oneTicket + "budget: {experiment: {cost: 1}}", `:4: unknown key "experiment"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := load(t, map[string]string{FileName: c.text, "checks/a": "a"})
			require.ErrorContains(t, err, c.want)
			require.ErrorAs(t, err, new(*configfile.Error))
		})
	}
	require.Zero(t, mustLoad(t, map[string]string{FileName: check(", weight: 1") + "base: 0"}).Base)
}

func TestOwnFolderAsWorkspaceHoldsNoAnswers(t *testing.T) {
	clean := mustLoad(t, map[string]string{FileName: oneTicket + "workspace: w", "w/app.rb": "app"})
	mixed := mustLoad(t, map[string]string{
		FileName: "workspace: .\ntickets:\n- {file: ask.md, solution: fix.patch, checks: [{name: a, run: a}]}",
		"app.rb": "app", "ask.md": "ask", "fix.patch": "fix", "checks/a": "a", "solutions/old.patch": "old",
	})
	require.Equal(t, clean.Workspace, mixed.Workspace)
}

func TestDifferencesFollowTheDigest(t *testing.T) {
	before := mustLoad(t, map[string]string{FileName: oneTicket})
	relabelled := mustLoad(t, map[string]string{FileName: oneTicket + "tags: [a]\nattempts: 9"})
	require.Equal(t, before.Digest(), relabelled.Digest())
	require.Empty(t, digest.Differences(before.digested(), relabelled.digested()))

	edited := mustLoad(t, map[string]string{FileName: "tickets:\n- prompt: Do it.\n  checks: [{name: done, run: make}]\nsetup: a"})
	require.NotEqual(t, before.Digest(), edited.Digest())
	require.Equal(t, []string{`setup: (unset) -> ["a"]`, `tickets[1].checks[1].run: "true" -> "make"`}, digest.Differences(before.digested(), edited.digested()))
}

func TestNames(t *testing.T) {
	for _, name := range []string{"a", "no", "3.10", "my task (2)", "größe", "gpt-5_high+docs"} {
		require.NoError(t, CheckName(name))
	}
	for _, name := range []string{"", ".", "..", "a/b", `a\b`, "-a", ".a", "a.", "a ", "a\n", "a:b", "a*", "\x1b[2J"} {
		require.Error(t, CheckName(name), name)
	}
}
