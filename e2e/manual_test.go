package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// reader follows one page of the manual, in a folder of their own.
type reader struct {
	*project
	page     *manualPage
	demo     string // a folder in which the starter experiment has run
	mistakes []error
}

func (r *reader) note(at passage, err error) {
	if err != nil {
		r.mistakes = append(r.mistakes, fmt.Errorf("%s:%d: %w", r.page.path, at.line, err))
	}
}

// attempt runs a program, and gives all that it printed and its exit code.
func (p *project) attempt(program string, args ...string) (string, int) {
	p.t.Helper()
	process := p.launch(program, args...)
	eventually(p.t, "the process to end", process.ended)
	return process.stdout.String() + process.stderr.String(), process.cmd.ProcessState.ExitCode()
}

func mistakesIn(t *testing.T, page *manualPage, demo string) error {
	t.Helper()
	r := &reader{project: newProject(t, nil), page: page, demo: demo}
	r.env = append(r.env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	for _, link := range page.links {
		r.note(link, page.resolve(link.text))
	}
	for _, span := range page.spans {
		r.note(span, r.parseSpan(span.text))
	}
	r.followBlocks()
	return errors.Join(r.mistakes...)
}

func (m *manualPage) resolve(link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	target := m
	if address.Path != "" {
		path := filepath.Join(filepath.Dir(m.path), address.Path)
		if _, err := os.Stat(path); err != nil || address.Fragment == "" {
			return err
		}
		if target, err = readPage(path); err != nil {
			return err
		}
	}
	if !target.anchors[address.Fragment] {
		return fmt.Errorf("no heading for the link %s", link)
	}
	return nil
}

func readPage(path string) (*manualPage, error) {
	source, err := os.ReadFile(path)
	return parsePage(path, source), err
}

func TestTheManualIsTrue(t *testing.T) {
	t.Parallel()
	demo := newProject(t, nil)
	demo.launch("bash", "-c", `"$0" init && "$0" run experiment.yaml 2>&1`, binary).exits(0)
	paths, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	for _, path := range append(paths, "../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := readPage(path)
			require.NoError(t, err)
			if err := mistakesIn(t, page, demo.dir); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTheManualListsEveryCommand(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/commands.md")
	require.NoError(t, err)
	commands := newProject(t, nil).commands()
	require.Contains(t, commands, "try-rule")
	for _, command := range commands {
		require.Regexp(t, "(?m)^\\| [^|]*`"+command+"[ `]", string(page))
	}
}

func TestAWrongPageOfTheManualIsCaught(t *testing.T) {
	t.Parallel()
	// A ~ stands for a backtick.
	for page, complaint := range map[string]string{
		"See [it](absent.md).":                                             "no such file",
		"Intro.\n\nSee [it](rules.md#absent).":                             "wrong.md:3: no heading",
		"# Here\n\n| A |\n|---|\n| [it](#there) |":                         "no heading",
		"Type ~nightlab repor demo~.":                                      `unknown command "repor"`,
		"Type ~report --format pdf~.":                                      `invalid argument "pdf"`,
		"Type ~nightlab fork TRIAL [--at-step N]~.":                        "no flag --at-step",
		"<!-- not run: slow -->\n~~~sh\nX=1 nightlab run --fast\n~~~":      "no flag --fast",
		"<!-- not run: -->\n~~~sh\nmake demo\n~~~":                         "say why",
		"~~~sh\nnightlab serve\n~~~":                                       "say why",
		"~~~\nnightlab rules\n~~~":                                         "no language",
		"~~~sh\nnightlab report absent | cat\nnightlab rules\n~~~":         "exit code 2",
		"<!-- exits: 4 -->\n~~~sh\nnightlab rules\n~~~":                    "exit code 0",
		"~~~sh\necho 3 of 4\n~~~\n\n~~~text\n... of 5\n~~~":                "but it printed",
		"~~~yaml\natempts: 3\n~~~":                                         "atempts",
		"~~~yaml\narms: {a: {rules: [{when: cals > 1, stop: true}]}}\n~~~": "cals",
		"<!-- part of: ticket -->\n~~~yaml\nchecks: [{name: a}]\n~~~":      "run",
		"<!-- part of: script -->\n~~~yaml\nbehaviours: [{step: a}]\n~~~":  "step",
	} {
		wrong := parsePage("../docs/wrong.md", []byte(strings.ReplaceAll(page, "~", "`")))
		require.ErrorContains(t, mistakesIn(t, wrong, ""), complaint, page)
	}
}

func TestShownOutputAllowsOnlyElisionAndTimes(t *testing.T) {
	const printed = "09:12:39 one passed in 1m 4s\nArm   Score\n-----------\na     0.50\n"
	for shown, fits := range map[string]bool{
		"23:00:00 one passed in 0.3s\nArm Score\n---\na 0.50": true,
		"... one\npassed ...\na 0.50":                         true,
		"... a 0.51":                                          false,
		"... a 0.5":                                           false,
		"one passed ...":                                      false,
		"... Score ... passed ...":                            false,
	} {
		require.Equal(t, fits, compareOutput(shown, printed) == nil, shown)
	}
}
