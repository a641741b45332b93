//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// work is what every contender is given. A trial gets a fresh folder, runs one
// command in each turn, and is then checked.
type work struct {
	trials, turns, atOnce int

	large     bool // trials start from the large workspace
	snapshots bool // one is taken after each command
}

const prompt = "Append the steps to out.txt."

func (w work) commands() []string {
	commands := make([]string, w.turns)
	for i := range commands {
		commands[i] = fmt.Sprintf("echo step-%d >> out.txt", i+1)
	}
	return commands
}

func (w work) check() string { return fmt.Sprintf(`test "$(wc -l < out.txt)" -eq %d`, w.turns) }

// The large workspace has 1,000 source files and 19,000 ignored ones, 300 MB in all.
const (
	makeSources = `echo node_modules > .gitignore
for d in src/{1..50}; do mkdir -p $d; base64 /dev/urandom | head -c 100000 | split -b 5000 - $d/; done`
	makeIgnored = `for d in node_modules/{1..190}; do mkdir -p $d; head -c 1550000 /dev/urandom | split -b 15500 - $d/; done`
)

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
