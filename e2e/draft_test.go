package e2e

import (
	"testing"
)

func (p *project) commit(message string, content files) {
	p.t.Helper()
	p.write(content)
	p.launch("bash", "-ec", `git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -q -m "$0"`, message).exits(0)
}

// The project is in bash, which every machine has. Nothing says how its tests run, so the user fills that in.
func TestADraftedTaskPassesCheck(t *testing.T) {
	p := newProject(t, nil)
	p.commit("Start", files{"sum.sh": "echo $(($1 - $2))\n"})
	p.commit("Make sum add", files{"sum.sh": "echo $(($1 + $2))\n", "test/sum_test.sh": `[ "$(bash sum.sh 1 2)" = 3 ]` + "\n"})
	p.golden("init", p.nightlab("init", "--from-commit", "HEAD", "evals").exits(0).stdout)
	p.launch("sed", "-i", "s|echo 'Replace this line.*|bash test/sum_test.sh|", p.glob("evals/tasks/*/task.yaml")[0]).exits(0)
	p.golden("check", p.nightlab("check", "evals/experiment.yaml").exits(0).stdout)
}

func TestADraftedRubyTaskPassesCheckUnedited(t *testing.T) {
	needPrograms(t, "ruby")
	p := newProject(t, nil)
	p.commit("Start", files{"lib/sum.rb": "def sum(a, b) = a - b\n"})
	p.commit("Make sum add", files{
		"lib/sum.rb":              "def sum(a, b) = a + b\n",
		"test/it's a sum_test.rb": "require 'minitest/autorun'\nrequire 'sum'\ndescribe('sum') { it('adds') { assert_equal 3, sum(1, 2) } }\n",
	})
	p.golden("init", p.nightlab("init", "--from-commit", "HEAD", "evals").exits(0).stdout)
	p.golden("check", p.nightlab("check", "evals/experiment.yaml").exits(0).stdout)
}

func TestCheckRefusesADraftsPlaceholder(t *testing.T) {
	p := newProject(t, nil)
	p.commit("Start", files{"a.c": "1\n"})
	p.commit("Work", files{"a.c": "2\n", "test/a.c": "2\n"})
	p.golden("init", p.nightlab("init", "--from-commit", "HEAD").exits(0).warnings())
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(1).stdout)
}
