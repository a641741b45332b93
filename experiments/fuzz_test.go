package experiments

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

func FuzzExperimentFile(f *testing.F) {
	const start = "tasks: [a]\nmodel: {api: scripted, script: model.yaml, price: {input: 0, output: 1}}\n"
	f.Add(start + "where: 'tickets > 0'\nbudget: {trial: {cost: 1}}\nsandbox: {allow_hosts: [a.test]}\narms: {control: , b: {extends: control, rules: [loop-breaker]}}")
	f.Add(start + "flags: [{name: f, when: 'calls > 1'}]\ndesign: {kind: sequential}\narms:\n  a: {tools: [bash], prompt: {append: {file: model.yaml}}}\n  b: {rules: [{name: r, when: turn > 1, say: Go.}], model: {extra: {a: [1]}}}")
	dir := f.TempDir()
	files{"a/task.yaml": oneTicket, "model.yaml": script}.write(f, dir)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) || strings.Contains(text, "..") {
			return // a path could lead out of the folder
		}
		files{"exp.yaml": text}.write(t, dir)
		spec := defaultSpec()
		doc, err := configfile.Read(filepath.Join(dir, "exp.yaml"), &spec)
		if err == nil {
			// With no store nothing is imported, so no repository is fetched.
			file := &File{doc: doc, Experiment: Experiment{Design: Design(spec.Design), Sandbox: Sandbox{Hidden: []string{doc.Absolute("exp.yaml")}}}}
			if err = file.readSettings(spec); err == nil {
				_, err = json.Marshal(file.Experiment)
			}
		}
		if err != nil {
			require.ErrorAs(t, err, new(*configfile.Error))
		}
	})
}
