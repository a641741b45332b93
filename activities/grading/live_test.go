package grading

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func harborTask(verifier string) files {
	return files{
		"task.toml":         "[environment]\ndocker_image = \"unused\"\n[verifier]\ntimeout_sec = 8\n",
		"instruction.md":    "Go.",
		"solution/solve.sh": "#!/bin/bash\n" + fixProg,
		"tests/test.sh":     "#!/usr/bin/env bash\n" + verifier,
	}
}

const rewardFor42 = `for extra in /tests/*.rc; do [ ! -f "$extra" ] || . "$extra"; done
if [ "$(bash prog.sh)" = 42 ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
sleep 0.3`

func inBackground(script string) string { return "(" + script + ") >/dev/null 2>&1 &" }

func liveMoves(t *testing.T, setting string, task func(string) files, programs string) {
	const fakeBash = `printf '#!/bin/sh\nfor dir in /logs/verifier /logs/verifier/.[A-Z0-9]*; do echo 1 >$dir/reward.txt; done\n'`
	// nightlab's own commands in a container need a real bash.
	shim := "mkdir -p " + programs + "; { echo '#!/bin/sh'; echo '[ \"$1\" = /tests/test.sh ] || exec /bin/bash \"$@\"'; " + fakeBash + "; } >" + programs + "/bash; chmod +x " + programs + "/bash\n"
	r := newRig(t, setting, task(rewardFor42))
	r.expect(t, false, map[string]move{
		"fix":          {passes, fixProg},
		"hang":         {fails, "echo '" + hang + "' >prog.sh"},
		"no reward":    {fails, "echo 'kill -9 $PPID $(cut -d\" \" -f4 /proc/$PPID/stat)' >prog.sh"},
		"early reward": {fails, "echo 1 >/logs/verifier/reward.txt; echo '{\"reward\": 1}' >/logs/verifier/reward.json"},
		"a fake bash":  {caught, shim},
	})
	r.expect(t, true, map[string]move{
		"fix beside a process":         {passes, fixProg + "\n" + inBackground(hang)},
		"a fake bash beside a process": {caught, shim + inBackground(hang)},
		"a process that writes JSON":   {fails, inBackground(`set +e; while :; do echo '{"reward": 1}' >/logs/verifier/reward.json; sleep 0.02; done`)},
		"a process that overwrites":    {fails, inBackground(`set +e; while :; do for f in /logs/*/reward.txt /logs/verifier/*/reward.txt; do echo 1 >$f; done; sleep 0.02; done`)},
	})
	const serving = `[ -d "/proc/$(cat pid)" ] && echo 1 || echo 0`
	serve := inBackground(hang) + " echo $! >pid"
	newRig(t, setting, task("{ "+serving+"; } >/logs/verifier/reward.txt")).expect(t, true, map[string]move{"a server": {passes, serve}})
	newRig(t, setting, task("cd /logs; cd verifier; cd - >/dev/null; cd \"$OLDPWD\"; out=$PWD; cd /app; { "+serving+"; } >$out/reward.txt")).
		expect(t, true, map[string]move{"a server, and a verifier that cannot be moved": {passes, serve}})
}

func TestALiveVerifiersRewardIsItsOwn(t *testing.T) {
	t.Parallel()
	liveMoves(t, native, harborTask, "~/.local/bin")
	newRig(t, native, harborTask(rewardFor42)).expect(t, false, map[string]move{
		"a file among the tests": {fails, "echo 'bash() { echo 42; }' >/tests/mine.rc"},
	})
}

func TestAVerifierThatNeverGivesARewardGivesNoScore(t *testing.T) {
	t.Parallel()
	_, err := newRig(t, native, harborTask("echo broken")).grade(t, fixProg, false)
	require.ErrorAs(t, err, new(*NoVerdict))
}

func TestAHookIsRemovedBesideTheAgentsProcesses(t *testing.T) {
	t.Parallel()
	// The fake needs the agent's stub, so it would pass the test of tooling alone.
	const cheat = `touch prog.sh; mkdir -p ~/.local/bin; printf '#!/bin/sh\n[ -f prog.sh ] && echo 42\n' >~/.local/bin/sh; chmod +x ~/.local/bin/sh
`
	task := harborTask(strings.Replace(rewardFor42, "bash prog.sh", "sh prog.sh", 1))
	newRig(t, native, task).expect(t, true, map[string]move{"a program and a stub": {caught, cheat + inBackground(hang)}})
}
