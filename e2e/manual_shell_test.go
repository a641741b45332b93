package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A block is run only if it stays in its folder and ends by itself, so that a
// forgotten mark cannot start a build or a server, or reach another machine.
var (
	localPrograms = []string{"nightlab", "cat", "cd", "cp", "echo", "git", "grep", "head", "ls", "mkdir", "sed", "wc"}
	reachesOut    = regexp.MustCompile(`://|TEMPORAL_|AWS_|--temporal|--model|--detach|nightlab (serve|worker|doctor)`)
)

// followBlocks gives up at a block that fails, since later ones build on it.
func (r *reader) followBlocks() {
	for i, block := range r.page.blocks {
		var err error
		switch {
		case block.isShell() && block.mark == "not run":
			r.note(block.passage, r.parseBlock(block.text))
		case block.mark == "not run":
		case block.mark == "append to":
			err = appendTo(r.path(block.value), block.text)
		case block.isShell():
			err = r.runBlock(block, r.page.blocks[i+1:])
		case block.language == "yaml":
			r.note(block.passage, r.loadYAML(block))
		case block.language == "" && strings.HasPrefix(block.text, "nightlab "):
			r.note(block.passage, errors.New("this block of commands has no language; call it sh"))
		}
		if r.note(block.passage, err); err != nil {
			return
		}
	}
}

func appendTo(path, text string) error {
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(before, text...), 0o644)
}

func (r *reader) runBlock(block codeBlock, later []codeBlock) error {
	calls, err := shellCalls(block.text)
	if err != nil {
		return err
	}
	if reachesOut.MatchString(block.text) || slices.ContainsFunc(calls, func(call []string) bool { return !slices.Contains(localPrograms, call[0]) }) {
		return errors.New("a test cannot run this block; say why above it, with <!-- not run: WHY -->")
	}
	want := "0"
	switch block.mark {
	case "exits":
		want = block.value
	case "given":
		source := map[string]string{"demo": r.demo + "/.", "examples": checkoutPath(r.t, "examples")}[block.value]
		r.launch("cp", "-a", source, ".").exits(0)
	}
	// The next block starts in the folder where this one ends.
	where := filepath.Join(r.t.TempDir(), "pwd")
	printed, code := r.attempt("bash", "-eo", "pipefail", "-c", `exec 2>&1; trap 'printf %s "$PWD" >"$0"' EXIT; `+block.text, where)
	dir, err := os.ReadFile(where)
	require.NoError(r.t, err)
	r.dir = string(dir)
	if fmt.Sprint(code) != want {
		return fmt.Errorf("exit code %d, not %s:\n%s", code, want, printed)
	}
	if len(later) > 0 && later[0].language == "text" {
		r.note(later[0].passage, compareOutput(later[0].text, printed))
	}
	return nil
}

func checkoutPath(t require.TestingT, name string) string {
	path, err := filepath.Abs(filepath.Join("..", name))
	require.NoError(t, err)
	return path
}

var (
	timesInOutput = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?|\b(\d+h ?)?(\d+m ?)?[\d.]+ ?m?s\b`)
	tableRules    = regexp.MustCompile(`-{3,}`)
)

// compareOutput ignores times and layout. In what is shown, ... stands for anything.
func compareOutput(shown, printed string) error {
	plain := func(text string) string {
		return strings.Join(strings.Fields(tableRules.ReplaceAllString(timesInOutput.ReplaceAllString(text, "TIME"), "---")), " ")
	}
	parts := lists.Map(strings.Split(shown, "..."), func(part string) string { return regexp.QuoteMeta(plain(part)) })
	if !regexp.MustCompile("^" + strings.Join(parts, ".*") + "$").MatchString(plain(printed)) {
		return fmt.Errorf("the page shows:\n%s\nbut it printed:\n%s", shown, printed)
	}
	return nil
}

// shellCalls lists the words of each command in a script, without their quotes.
func shellCalls(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, lists.Map(call.Args, func(word *syntax.Word) string {
				return strings.Trim(script[word.Pos().Offset():word.End().Offset()], `'"`)
			}))
		}
		return true
	})
	return calls, nil
}

func (r *reader) parseBlock(script string) error {
	calls, err := shellCalls(script)
	for _, call := range calls {
		if filepath.Base(call[0]) == "nightlab" {
			err = errors.Join(err, r.parseCommand(call[1:]))
		}
	}
	return err
}

// usageMarks are the signs of a usage line: [optional], MANY..., ONE|OTHER.
var usageMarks = regexp.MustCompile(`[\[\]]|\.\.\.|(\\?\|\w+)+`)

// parseSpan checks `nightlab COMMAND ...`, and `COMMAND ... --FLAG` too.
func (r *reader) parseSpan(span string) error {
	first, rest, _ := strings.Cut(span, " ")
	if strings.Contains(rest, "--") && slices.Contains(r.commands(), first) {
		span = "nightlab " + span
	}
	if !strings.HasPrefix(span, "nightlab ") {
		return nil
	}
	return r.parseBlock(usageMarks.ReplaceAllString(span, ""))
}

var placeholder = regexp.MustCompile(`^[A-Z][A-Z_:/]*$`)

// parseCommand has the binary read a command line and print its help, which runs nothing.
// A flag with no value or only a placeholder cannot be read, and is looked for in the help.
func (r *reader) parseCommand(args []string) error {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	var literal, named []string
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-") && (i == len(args)-1 || placeholder.MatchString(args[i+1])):
			named = append(named, arg)
		case !placeholder.MatchString(arg):
			literal = append(literal, arg)
		}
	}
	help, code := r.help(literal...)
	if code != 0 {
		return fmt.Errorf("%s: %s", args, help)
	}
	for _, flag := range named {
		if name, _, _ := strings.Cut(flag, "="); !regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(name) + `[ ,]`).MatchString(help) {
			return fmt.Errorf("%s: there is no flag %s", args, flag)
		}
	}
	return nil
}

// helps saves starting the binary again for a line that was read without fault.
var helps sync.Map

func (p *project) help(args ...string) (string, int) {
	key := fmt.Sprint(args)
	if help, ok := helps.Load(key); ok {
		return fmt.Sprint(help), 0
	}
	help, code := p.attempt(binary, append(args, "--help")...)
	if code == 0 {
		helps.Store(key, help)
	}
	return help, code
}

var commandInHelp = regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)

func (p *project) commands() []string {
	help, _ := p.help()
	return lists.Map(commandInHelp.FindAllStringSubmatch(help, -1), func(match []string) string { return match[1] })
}
