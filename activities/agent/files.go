package agent

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

const (
	defaultReadLines = 500
	maxReadOutput    = 48 << 10
	maxEditBytes     = 16 << 20
	maxPathBytes     = 4096
)

// Scripts get the path as $1, so that it is never read as code. Pipes and
// devices are refused, since opening one can block for ever.
const (
	needFile    = `[ -f "$1" ] || { printf '%s: no such file\n' "$1"; exit 1; }` + "\n"
	readScript  = needFile + `sed -n -e "$2,$3p" -e "$4{s/.*/[more follows from offset $4]/p;q;}" < "$1"`
	writeScript = `[ ! -e "$1" ] || [ -f "$1" ] || { printf '%s: not a regular file\n' "$1"; exit 1; }
case $1 in ?*/*) [ -d "${1%/*}" ] || mkdir -p -- "${1%/*}" || exit;; esac
cat > "$1"`
	// Base64 keeps bytes that are not text. The marker sets it apart from anything bash says as it starts.
	fetchMarker = "base64:"
	fetchScript = needFile + `set -o pipefail; printf ` + fetchMarker + `; head -c "$2" < "$1" | base64`
)

func refusal(format string, args ...any) sandbox.Result {
	return sandbox.Result{Output: fmt.Sprintf(format, args...), ExitCode: 1}
}

// runOnPath runs a script whose first argument is the call's path.
func runOnPath(ctx context.Context, sh shell, arguments gjson.Result, command sandbox.Command) (sandbox.Result, error) {
	path := arguments.Get("path").Str
	if path == "" || len(path) > maxPathBytes {
		return refusal("The path must have 1 to %d bytes.", maxPathBytes), nil
	}
	command.Args = append([]string{path}, command.Args...)
	return sh.run(ctx, command)
}

func readFile(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
	first, count := max(arguments.Get("offset").Int(), 1), arguments.Get("limit").Int()
	if count <= 0 {
		count = defaultReadLines
	}
	lines := []string{fmt.Sprint(first), fmt.Sprint(first + count - 1), fmt.Sprint(first + count)}
	return runOnPath(ctx, sh, arguments, sandbox.Command{Script: readScript, Args: lines, MaxOutput: maxReadOutput})
}

func writeFile(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
	return store(ctx, sh, arguments, arguments.Get("content").Str)
}

func store(ctx context.Context, sh shell, arguments gjson.Result, content string) (sandbox.Result, error) {
	result, err := runOnPath(ctx, sh, arguments, sandbox.Command{Script: writeScript, Stdin: []byte(content)})
	if result.ExitCode == 0 {
		result.Output = "Saved."
	}
	return result, err
}

func editFile(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
	fetched, err := runOnPath(ctx, sh, arguments,
		sandbox.Command{Script: fetchScript, Args: []string{strconv.Itoa(maxEditBytes + 1)}, MaxOutput: 2 * maxEditBytes})
	if err != nil {
		return fetched, err
	}
	_, encoded, _ := strings.Cut(fetched.Output, fetchMarker)
	if fetched.ExitCode != 0 {
		fetched.Output = fmt.Sprintf("%.1000s", strings.Replace(fetched.Output, fetchMarker, "", 1))
		return fetched, nil
	}
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fetched, fmt.Errorf("reading a file to edit: %w", err)
	}
	if len(content) > maxEditBytes {
		return refusal("The file is over %d MiB, too large for this tool.", maxEditBytes>>20), nil
	}
	edited, problem := replaceOnce(string(content), arguments.Get("old").Str, arguments.Get("new").Str)
	if problem != "" {
		return refusal("Nothing was changed: %s.", problem), nil
	}
	return store(ctx, sh, arguments, edited)
}

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

func replaceOnce(content, old, replacement string) (edited, problem string) {
	// Models write LF whatever the file has.
	crlf := strings.Count(content, "\r\n")
	if crlf > 0 && (crlf == strings.Count(content, "\n") || !strings.Contains(content, old)) {
		old, replacement = toCRLF.Replace(old), toCRLF.Replace(replacement)
	}
	switch at := strings.Index(content, old); {
	case old == "":
		return "", "old is empty"
	case at < 0:
		return "", "old does not occur in the file"
	case strings.Contains(content[at+1:], old):
		return "", "old occurs more than once; include more of the text around it"
	default:
		return content[:at] + replacement + content[at+len(old):], ""
	}
}
