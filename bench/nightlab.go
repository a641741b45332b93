//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

func nightlabAt(binary string) contender {
	return contender{
		name:  nightlab,
		setup: "nightlab run in a new lab, with its defaults: the native sandbox, the journal, embedded Temporal and the checks before a run.",
		prepare: func(r run) ([]string, error) {
			return []string{binary, "run", "experiment.yaml"}, writeExperiment(r)
		},
		passed: func(r run) (int, []time.Time, error) { return readTrials(r, binary) },
	}
}

func writeExperiment(r run) error {
	experiment := fmt.Sprintf(`tasks: [task]
model: {url: %q, id: scripted}
attempts: %d
concurrency: %d
budget: {ticket: {turns: %d}}
arms: {control: {}}
`, r.modelURL, r.trials, r.atOnce, r.turns+1)
	task := fmt.Sprintf("tickets: [{prompt: %q, checks: [{name: lines, run: %q}]}]\n", prompt, r.check())
	if r.snapshots {
		experiment += "snapshots: every_edit\n"
	}
	if r.large {
		task += fmt.Sprintf("workspace: ../source\nsetup: %q\n", makeIgnored)
		if err := r.inFolder("source", makeSources); err != nil {
			return err
		}
	}
	return writeFiles(r.dir, map[string]string{"experiment.yaml": experiment, "task/task.yaml": task})
}

func readTrials(r run, binary string) (passed int, ends []time.Time, err error) {
	text, err := r.command(binary, "trials", "--format", "json").Output()
	if err != nil {
		return 0, nil, fmt.Errorf("listing the trials: %w", err)
	}
	var trials []struct {
		Score   float64   `json:"score"`
		Sandbox string    `json:"sandbox"`
		Ended   time.Time `json:"ended"`
	}
	if err := json.Unmarshal(text, &trials); err != nil {
		return 0, nil, err
	}
	for _, trial := range trials {
		if trial.Sandbox != "native" {
			return 0, nil, fmt.Errorf("a trial ran in the sandbox %q, not the native one", trial.Sandbox)
		}
		if ends = append(ends, trial.Ended); trial.Score == 1 {
			passed++
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	return passed, ends, nil
}
