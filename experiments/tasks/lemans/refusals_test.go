package lemans

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

func bench(line string) files { return files{"bench.yml": imageOnly + line} }

func own(line string) files { return files{"tasks/t/bench.yml": "version: 1\n" + line} }

func front(line string) files {
	return files{"tasks/t/instruction.md": "---\n" + line + "\n---\nDo it."}
}

func stepped(names ...string) files {
	content := files{"tasks/t/instruction.md": twoSteps}
	for _, name := range names {
		content["tasks/t/"+name] = "x"
	}
	return content
}

func TestMistakesNameTheirFileAndLine(t *testing.T) {
	for want, content := range map[string]files{
		`bench.yml:2: verifier.timeout cannot be "1h30m"`:                  bench("verifier: {timeout: 1h30m}"),
		`bench.yml:2: agent needs a name and a model`:                      bench("agent: {name: nop}"),
		`bench.yml:2: the agent "codex" is not supported`:                  bench("agent: {name: codex, model: a/b}"),
		`bench.yml:2: verifier must be a mapping`:                          bench("verifier: yes"),
		`bench.yml:2: the restore path "a/../b"`:                           bench("verifier: {restore: [a/../b]}"),
		`bench.yml:2: logs_dir is emptied`:                                 bench("verifier: {logs_dir: /app}"),
		`bench.yml:2: there is no file gone`:                               bench("setup: {files: [gone]}"),
		`bench.yml:2: a setup file is a relative path`:                     bench("setup: {files: [[bench.yml, ../x]]}"),
		`bench.yml:2: there are no tasks in none`:                          bench("tasks: none"),
		`bench.yml:2: there is no bench file at "gone"`:                    bench("inherit_from: gone"),
		`bench.yml:1: the settings must be a mapping`:                      {"bench.yml": "- a"},
		`b/bench.yml:1: inheritance goes in a circle`:                      {"bench.yml": "inherit_from: b", "b/bench.yml": "inherit_from: .."},
		`tasks/t/bench.yml:2: the backend "modal" is not supported`:        own("environment: {backend: modal}"),
		`tasks/t/bench.yml:2: environment.resources.cpus cannot be "1.5"`:  own("environment: {resources: {cpus: 1.5}}"),
		`tasks/t/bench.yml:2: there is no file tasks/t/Gone`:               own("environment: {dockerfile: Gone}"),
		`tasks/t/bench.yml:2: an allowlist needs hosts`:                    own("environment: {network: {mode: allowlist}}"),
		`tasks/t/bench.yml:2: mode cannot be "non"; did you mean "none"?`:  own("environment: {network: {mode: non}}"),
		`tasks/t/bench.yml:2: the profile "p" needs an image or`:           own("environment: {profiles: {p: {}}}"),
		`tasks/t/bench.yml:2: "app" cannot hold the workspace`:             own("environment: {workdir: app}"),
		`tasks/t/instruction.md: the task has no image`:                    {"bench.yml": ""},
		`tasks/t/instruction.md:1: the front matter must stand between`:    {"tasks/t/instruction.md": "---\nname: a\nDo it."},
		`tasks/t/instruction.md:2: overrides is not allowed`:               front("overrides: {}"),
		`tasks/t/instruction.md:2: front matter may set only verifier.set`: front("verifier: {timeout: 5}"),
		`tasks/t/instruction.md:2: the bench has no profile "p"`:           front("environment: p"),
		`tasks/t/instruction.md:2: "a/b" cannot be a name`:                 front("name: a/b"),
		`tasks/t/instruction.md:2: a multi-step task needs two tickets`:    front("multistep: true"),
		`tasks/t/instruction.md:9: ticket 3 is empty`:                      {"tasks/t/instruction.md": twoSteps + "---\n\n---\nFour."},
		`tasks/t/verify.1: only a multi-step task has numbered files`:      {"tasks/t/verify.1": ""},
		`tasks/t/tests/verify.2: the last ticket's tests have no number`:   stepped("tests/verify.2"),
		`tasks/t/solution.3.patch: the task has no ticket 3`:               stepped("solution.3.patch"),
		`tasks/t: the task has a solution for ticket 1, and also one with`: stepped("solution.1.patch", "solution.patch"),
		`tasks/t: nothing would run the tests of ticket 1`:                 stepped("tests.1/data"),
		`tasks/t/solution: the oracle would find nothing`:                  stepped("solution/notes"),
		`tasks/u: every folder here is a task`:                             {"tasks/u/README": ""},
		`tasks/a: the task has no hidden tests`:                            {"tasks/a/instruction.md": "Do it."},
		`tasks/t/bench.yml:1: mode is none, but bench.yml lists hosts`: {
			"bench.yml": "environment: {image: ruby, network: {mode: allowlist, hosts: a.example}}", "tasks/t/bench.yml": "environment: {network: {mode: none}}",
		},
		`tasks/t/instruction.md:2: bench.yml already has a setup file named "bench.yml"`: {
			"bench.yml": imageOnly + "setup: {files: bench.yml}", "tasks/t/instruction.md": "---\nsetup: {files: [[instruction.md, bench.yml]]}\n---\nDo it.",
		},
	} {
		enterBench(t, content)
		found, err := Format{}.Bench(".")
		if err == nil {
			_, err = found.Format.Read(found.Tasks[0], "")
		}
		require.ErrorAs(t, err, new(*configfile.Error), want)
		require.True(t, strings.HasPrefix(err.Error(), want), "want %s\n got %s", want, err)
	}
}

func TestBadVariants(t *testing.T) {
	for want, content := range map[string]files{
		`tasks/t: the task has no variant "v"; use "w"`:                          {"tasks/t/instruction+w.md": ""},
		`tasks/t/environment+v.patch: the variant has both`:                      {"tasks/t/environment+v.patch": "", "tasks/t/environment.v.patch": ""},
		`tasks/t/environment/Dockerfile.v:2: FROM ./Dockerfile is not supported`: {"tasks/t/environment/Dockerfile.v": "\nFROM ./Dockerfile"},
	} {
		enterBench(t, content)
		_, err := Format{}.Read("tasks/t", "v")
		require.ErrorContains(t, err, want)
	}
}

func TestWhatHasNoEffectIsNamed(t *testing.T) {
	content := own("verifier: {timeuot: 5}\nenvironment: {resources: {storage: 5GB}}\nagent: {name: miniswen-installed, model: a/b}")
	content["tasks/t/instruction.md"] = "---\nmetadata: {any: [1]}\ntag: a\n---\nDo it."
	require.ElementsMatch(t, []string{
		`tasks/t/bench.yml:2: unknown key "timeuot" has no effect, here or in lemans; did you mean "timeout"?`,
		`tasks/t/bench.yml:3: storage is not limited, as on the Docker backend of lemans`,
		`tasks/t/bench.yml:4: a task's own agent.model has no effect: an arm runs all its tasks alike`,
		`tasks/t/instruction.md:3: unknown key "tag" has no effect, here or in lemans; did you mean "tags"?`,
	}, load(t, "", content).Warnings)
}
