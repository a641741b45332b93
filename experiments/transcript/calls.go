package transcript

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"
)

// kinds maps other agents' tool names to the equivalent built-in tools.
var kinds = map[string]string{
	"shell": "bash", "shell_command": "bash", "local_shell": "bash", "exec_command": "bash", "write_stdin": "bash", "exec": "bash",
	"apply_patch": "edit", "multiedit": "edit",
}

// Kind names a tool as the built-in agent would: Bash and exec_command are "bash".
func Kind(tool string) string {
	name := strings.ToLower(tool)
	return cmp.Or(kinds[name], name)
}

// NamesTool reports whether a list names the tool, or its kind.
func NamesTool(list []string, tool string) bool {
	return slices.Contains(list, tool) || slices.Contains(list, Kind(tool))
}

// Path is the file that the call's arguments name, or "".
func (c Call) Path() string {
	for _, name := range []string{"path", "file_path", "filePath"} {
		if file := gjson.Get(c.Arguments, name).Str; file != "" {
			return file
		}
	}
	return ""
}

// Command is the shell command in the call's arguments, or "".
func (c Call) Command() string {
	if script := c.script(); script != "" {
		return commandsIn(script)
	}
	command := gjson.Get(c.Arguments, "command")
	if command.IsArray() {
		return commandLine(command.Array())
	}
	if command.Str != "" {
		return command.Str
	}
	return cmp.Or(gjson.Get(c.Arguments, "cmd").Str, strings.TrimSuffix(gjson.Get(c.Arguments, "keystrokes").Str, "\n"))
}

var (
	shells    = regexp.MustCompile(`^(ba|z|da)?sh$`)
	runOption = regexp.MustCompile(`^-l?c$`)
)

func commandLine(argv []gjson.Result) string {
	if len(argv) == 3 && shells.MatchString(path.Base(argv[0].Str)) && runOption.MatchString(argv[1].Str) {
		return argv[2].Str
	}
	var words []string
	for _, word := range argv {
		quoted, err := syntax.Quote(word.String(), syntax.LangBash)
		if err != nil {
			return ""
		}
		words = append(words, quoted)
	}
	return strings.Join(words, " ")
}

// script is the JavaScript given to Codex's exec tool, or "".
func (c Call) script() string {
	switch {
	case c.Tool != "exec":
		return ""
	case gjson.Valid(c.Arguments):
		return gjson.Get(c.Arguments, "input").Str
	}
	return c.Arguments
}

const (
	jsString = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`"
	jsField  = `["']?\w+["']?\s*:\s*(?:` + jsString + `|[\w.]+)\s*,\s*`
)

var (
	// Strings and comments are matched too, so that what looks like a call inside them is skipped.
	jsCommand  = regexp.MustCompile(`(?s)tools\.exec_command\(\s*\{\s*(?:` + jsField + `)*?["']?cmd["']?\s*:\s*(` + jsString + `)\s*[,}]|` + jsString + `|//[^\n]*`)
	jsFreeText = regexp.MustCompile(`(?s),\s*["']?justification["']?\s*:\s*(?:` + jsString + `)`)
	jsEscape   = regexp.MustCompile(`(?s)\\(?:u[0-9a-fA-F]{4})(?:\\u[0-9a-fA-F]{4})*|\\.`)
)

// commandsIn returns the literal commands in a script, one per line. Computed commands are left out.
func commandsIn(script string) string {
	var commands []string
	for _, match := range jsCommand.FindAllStringSubmatch(script, -1) {
		literal := match[1]
		if literal == "" || literal[0] == '`' && strings.Contains(literal, "${") {
			continue
		}
		commands = append(commands, jsEscape.ReplaceAllStringFunc(literal[1:len(literal)-1], func(escape string) string {
			return cmp.Or(gjson.Parse(`"`+escape+`"`).Str, escape[1:])
		}))
	}
	return strings.Join(commands, "\n")
}

// comparedArguments is the arguments without the model's free-text explanation, which would make repeated calls look different.
func (c Call) comparedArguments() string {
	if script := c.script(); script != "" {
		return jsFreeText.ReplaceAllString(script, "")
	}
	arguments := c.Arguments
	for _, name := range []string{"description", "justification", "explanation"} {
		if gjson.Get(arguments, name).Exists() && (c.Command() != "" || gjson.Get(arguments, "prompt").Exists()) {
			if without, err := sjson.Delete(arguments, name); err == nil {
				arguments = without
			}
		}
	}
	return arguments
}

func fingerprint(call Call) [sha256.Size]byte {
	return sha256.Sum256([]byte(call.Tool + "\x00" + canonical(call.comparedArguments())))
}

// canonical removes differences of key order, spacing and escapes.
func canonical(arguments string) string {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(arguments)) || decoder.Decode(&value) != nil {
		return arguments
	}
	text, err := json.Marshal(value)
	if err != nil {
		return arguments
	}
	return string(text)
}
