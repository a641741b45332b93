package schemas_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func parsed(t *testing.T, kind schemas.Kind) any {
	text, err := kind.JSON()
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	return document
}

func compiled(t *testing.T, kind schemas.Kind) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource(kind.FileName(), parsed(t, kind)))
	return compiler.MustCompile(kind.FileName())
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(converted))
	require.NoError(t, err)
	return schema.Validate(value)
}

func eachFile(t *testing.T, dir, extension string, use func(path, text string)) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := os.ReadFile(path)
		use(path, string(text))
		return err
	}))
}

func TestEveryExampleIsValid(t *testing.T) {
	for name, kind := range map[string]schemas.Kind{"experiment.yaml": schemas.Experiment, "task.yaml": schemas.Task, "model.yaml": schemas.Script} {
		schema, count := compiled(t, kind), 0
		eachFile(t, "../../examples", ".yaml", func(path, text string) {
			if filepath.Base(path) == name {
				count++
				require.NoError(t, validate(t, schema, text), path)
			}
		})
		require.Greater(t, count, 5, name)
	}
}

const (
	experiment = "tasks: tasks/*\narms: {control: {}}\n"
	task       = "tickets: [{prompt: Do it., checks: [{name: a, run: true}]}]\n"
)

func TestShortFormsAreValid(t *testing.T) {
	for kind, texts := range map[schemas.Kind][]string{
		schemas.Experiment: {
			"tasks: [a]\narms:\n  control:\n  other: {rules: loop-breaker, tools: bash, docs: none}",
			"tasks: [a]\narms:\n  a: &a {notes: ''}\n  b:\n    <<: *a\n    rules:",
			experiment + "model: {id: 3.10, extra: {any: [thing]}, price: {input: 0, output: 0.5}}",
			experiment + "model: ollama/x\nagent: codex\nprompt: {append: Hi, system: {file: a.md}}",
			experiment + "rules: [loop-breaker, {when: calls > 1, stop: true}]\nbudget: {ticket: {time: 1h30.5m}}",
			experiment + "agent: {command: [a, 1], env: {DEBUG: 1}}\ncommands: [{name: a, description: b, run: c, parameters: {x: y}}]",
		},
		schemas.Task: {
			task + "workspace: {git: .., rev: 1234567}\nsetup: make\nstart: [a, {run: b, timeout: 1m}]\nallow_hosts: a.example",
			task + "workspace: .\nstart: a\nallow_hosts: {setup: [a.example]}\nbase: 0",
			task + "allow_hosts:\nbudget:",
		},
		schemas.Script: {"behaviours: [{delay: 0, repeat: forever, when: {ticket: a}, steps: [{say: 1, repeat: 2}]}]"},
	} {
		schema := compiled(t, kind)
		for _, text := range texts {
			require.NoError(t, validate(t, schema, text), text)
		}
	}
}

func TestMistakesAreInvalid(t *testing.T) {
	for kind, texts := range map[schemas.Kind][]string{
		schemas.Experiment: {
			"tasks: [a]", "tasks: [a]\narms: [control]", "tasks: [a]\narms: {a: {promt: {}}}",
			experiment + "atempts: 3", experiment + "attempts: 0", experiment + "attempts: 10001", experiment + "attempts: 1.5",
			experiment + "attempts: many", experiment + "question:", experiment + "question: [a]", experiment + "extends: a",
			experiment + "design: {kind: fixd}", experiment + "design: {effect: 0}", experiment + "design: {fork: 1}",
			experiment + "budget: {ticket: {time: 90}}", experiment + "budget: {ticket: {time: 0s}}", experiment + "command_timeout: 2 min",
			experiment + "model: {price: {input: 1}}", experiment + "model: {ulr: a}", experiment + "rules: {when: a}",
		},
		schemas.Task: {
			"suite: a", task + "base: 1.1", task + "workspace: {rev: a}", task + "limits: {pids: 1}",
			"tickets: [{checks: [{name: a}]}]", "tickets: [{checks: [{name: a, run: b, wieght: 1}]}]",
		},
		schemas.Script: {"behaviors: []", "behaviours: [{chance: 2}]", "behaviours: [{delay: 5}]", "behaviours: [{steps: [shell: ls]}]"},
	} {
		schema := compiled(t, kind)
		for _, text := range texts {
			require.Error(t, validate(t, schema, text), text)
		}
	}
}

func requireDescribed(t *testing.T, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			requireDescribed(t, item)
		}
	case map[string]any:
		properties, _ := value["properties"].(map[string]any)
		for key, property := range properties {
			require.Contains(t, property, "description", "the field of %q needs a doc tag", key)
		}
		for _, inner := range value {
			requireDescribed(t, inner)
		}
	}
}

func TestEveryKeyIsDescribed(t *testing.T) {
	for _, kind := range schemas.Kinds {
		requireDescribed(t, parsed(t, kind))
	}
}

func TestTheStarterNamesItsSchemasAndKeepsItsDigests(t *testing.T) {
	dir, count := t.TempDir(), 0
	require.NoError(t, draft.Starter(dir, "demo"))
	eachFile(t, dir, ".yaml", func(path, text string) {
		count++
		named := regexp.MustCompile(`^# yaml-language-server: \$schema=(.*)\n`).FindStringSubmatch(text)
		require.NotNil(t, named, path)
		require.NoError(t, validate(t, jsonschema.NewCompiler().MustCompile(filepath.Join(filepath.Dir(path), named[1])), text))
	})
	require.Equal(t, 5, count)

	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	digests := func(dir string) (all []string) {
		file, err := experiments.Load(t.Context(), filepath.Join(dir, "experiment.yaml"), store, t.TempDir(), nil)
		require.NoError(t, err)
		return append(lists.Map(file.Arms, experiments.Arm.Digest), lists.Map(file.Tasks, tasks.Task.Digest)...)
	}
	require.Equal(t, digests("../../examples/demo"), digests(dir))
}
