//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The contenders' names.
const (
	nightlab    = "nightlab"
	mini        = "mini-swe-agent"
	inspect     = "inspect"
	checkpoints = "inspect-checkpoints"
	harbor      = "harbor"
	shell       = "shell"
)

const localPrices = "LITELLM_LOCAL_MODEL_COST_MAP=True"

// contender is a harness to measure, with its settings.
type contender struct {
	name      string
	setup     string   // described under the table
	packages  []string // Python packages, whose versions the table lists
	needs     []string // commands that install a program and print its path
	variables []string
	docker    bool
	submit    string // added to the last command, for an agent that ends that way and not with a call of its own
	noModel   bool

	prepare func(run) (args []string, err error)
	passed  func(run) (passed int, ends []time.Time, err error)
}

func (c contender) callsPerTrial(w work) int {
	switch {
	case c.noModel:
		return 0
	case c.submit != "":
		return w.turns
	}
	return w.turns + 1
}

func contenders(root, binary string) []contender {
	driver := func(name string) string { return filepath.Join(root, "bench", "peers", "run_"+name+".py") }
	return []contender{
		nightlabAt(binary),
		{
			name: mini,
			setup: "its batch runner's process_instance on threads, with the stock mini.yaml, litellm and the local environment (/bin/sh, no isolation). " +
				"A subclass adds the folder and the check. It is spared its data set loader, its live display and litellm's download of prices, " +
				"and makes one call fewer, since it submits with its last command.",
			packages:  []string{"mini_swe_agent", "litellm"},
			needs:     []string{"scripts/install-peer mini"},
			variables: []string{localPrices},
			submit:    "; echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
			prepare:   drive(driver("mini")),
			passed:    countPassed,
		},
		{
			name: inspect,
			setup: "eval_set with generate(), the stock bash() tool (a login shell), the local sandbox (no isolation) and the openai-api provider, " +
				"with no display. A scorer runs the check.",
			packages:  []string{"inspect_ai", "openai"},
			needs:     []string{"scripts/install-peer inspect"},
			variables: []string{"SCRIPTED_API_KEY=made-up"},
			prepare:   drive(driver("inspect")),
			passed:    countPassed,
		},
		{
			name: checkpoints,
			setup: "the same with the react() agent and a restic checkpoint after every turn, which is opt-in. " +
				"Only the conversation is checkpointed: the trial's file is kept where it outlives the kill.",
			needs:     []string{"scripts/install-peer inspect", "scripts/install-program restic 0.18.1"},
			variables: []string{"SCRIPTED_API_KEY=made-up"},
			prepare:   drive(driver("inspect")),
			passed:    countPassed,
		},
		{
			name: harbor,
			setup: "harbor run with a container for each trial, from a ready image, on a rootless Docker engine that is already running and whose CPU and memory count. " +
				"The agent is a bare loop of litellm and exec, so this is a lower bound. The other peers run without their containers.",
			packages:  []string{"harbor"},
			needs:     []string{"scripts/install-harbor", "scripts/install-program docker-compose 5.5.1"},
			variables: []string{localPrices, "HARBOR_TELEMETRY=0"},
			docker:    true,
			prepare:   drive(driver("harbor")),
			passed:    countPassed,
		},
		{
			name:    shell,
			setup:   "the floor: mktemp, then one bash for each command and for the check, under xargs. For the workspace it is cp -a.",
			noModel: true,
			prepare: prepareShell,
			passed:  countPassed,
		},
	}
}

// drive prepares a peer's driver script, which reads work.json and writes a line to `passed` for each trial that passed.
// The first program installed is its Python, and the others are its arguments.
func drive(driver string) func(run) ([]string, error) {
	return func(r run) ([]string, error) {
		text, err := json.Marshal(struct {
			Trials int    `json:"trials"`
			AtOnce int    `json:"at_once"`
			Prompt string `json:"prompt"`
			Check  string `json:"check"`
			URL    string `json:"url"`
		}{r.trials, r.atOnce, prompt, r.check(), r.modelURL})
		args := slices.Insert(slices.Clone(r.programs), 1, driver)
		return args, errors.Join(err, writeFiles(r.dir, map[string]string{"work.json": string(text)}))
	}
}

func countPassed(r run) (int, []time.Time, error) {
	text, err := os.ReadFile(filepath.Join(r.dir, "passed"))
	return strings.Count(string(text), "\n"), nil, err
}

func prepareShell(r run) ([]string, error) {
	var script strings.Builder
	script.WriteString("set -e\ncd \"$(mktemp -d)\"\n")
	for _, command := range append(r.commands(), r.check()) {
		fmt.Fprintf(&script, "bash -c '%s'\n", command)
	}
	script.WriteString("echo \"$1\" >> \"$OLDPWD/passed\"\n")
	args := []string{"xargs", "-a", "trials", "-n", "1", "-P", strconv.Itoa(r.atOnce), "sh", "trial.sh"}
	return args, writeFiles(r.dir, map[string]string{"trial.sh": script.String(), "trials": strings.Repeat("trial\n", r.trials)})
}
