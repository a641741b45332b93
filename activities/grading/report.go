package grading

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// These scripts take a glob, and run inside the sandbox, where a link cannot lead to the
// host. `command -p` ignores programs that the agent put first on PATH.
const (
	eachReport    = `shopt -s nullglob; IFS=; for file in ./$1; do `
	removeReports = eachReport + `[ ! -e "$file" ] && [ ! -L "$file" ] || command -p rm -f "$file" || exit; done`
	printReports  = eachReport + `[ ! -f "$file" ] || { command -p head -c "$2" "$file" | command -p base64 && echo ,; } || exit; done`
)

// runReporting runs a check and reads its report. A command that succeeds but reports no tests has no verdict.
func runReporting(ctx context.Context, copied *environment.Environment, check tasks.Check, variables []tasks.Variable) (checkRun, error) {
	removed, err := copied.Run(ctx, sandbox.Command{Script: removeReports, Args: []string{check.Report}, Timeout: time.Minute})
	if err != nil || removed.ExitCode != 0 {
		return checkRun{output: removed.Output, broken: "what lay at " + check.Report + " before the check could not be removed", cause: blame.NoVerdict}, err
	}
	watch := blame.StartWatch()
	ran, err := copied.RunWith(ctx, sandbox.Command{Script: check.Run, Timeout: check.Timeout}, variables)
	if err != nil || ran.TimedOut {
		return checkRun{output: ran.Output, timedOut: true, broken: "the check ran out of time", cause: blame.TimedOut}, err
	}
	printed, err := copied.Run(ctx, sandbox.Command{
		Script: printReports, Args: []string{check.Report, strconv.Itoa(testreport.MaxBytes + 1)}, Timeout: time.Minute, MaxOutput: 2 * testreport.MaxBytes,
	})
	if err != nil {
		return checkRun{}, err
	}
	result := checkRun{output: ran.Output}
	switch result.tests, err = parseReports(printed, variables); {
	case err != nil && ran.ExitCode == 0:
		result.broken, result.cause = fmt.Sprintf("the command succeeded, but its report %s gives no verdict: %v", check.Report, err), blame.NoVerdict
		return result, nil
	case err != nil:
		result.broken = fmt.Sprintf("the check ended with exit code %d, and its report %s is of no use: %v", ran.ExitCode, check.Report, err)
	case ran.ExitCode != 0 && !anyFailed(result.tests):
		result.broken = fmt.Sprintf("the check ended with exit code %d, though no test in its report failed", ran.ExitCode)
	case !anyFailed(result.tests):
		return result, nil
	}
	printed.Output = "" // base64 could match a kill message by chance; the exit code still counts
	result.cause = cmp.Or(watch.OfFailure(ran), watch.OfFailure(printed))
	return result, nil
}

func parseReports(printed sandbox.Result, variables []tasks.Variable) ([]testreport.Test, error) {
	switch {
	case printed.Truncated:
		return nil, testreport.ErrTooLarge
	case printed.ExitCode != 0:
		return nil, fmt.Errorf("it cannot be read (exit code %d)", printed.ExitCode)
	case printed.Output == "":
		return nil, errors.New("there is no such file")
	}
	var files [][]byte
	for encoded := range strings.SplitSeq(printed.Output, ",") {
		file, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("it cannot be read: %.200s", encoded)
		}
		files = append(files, secrets.Mask([]byte(environment.Redact(string(file), variables))))
	}
	tests, err := testreport.Parse(files...)
	if err == nil && len(tests) == 0 {
		err = errors.New("it holds no tests")
	}
	return tests, err
}

func anyFailed(tests []testreport.Test) bool {
	return slices.ContainsFunc(tests, func(test testreport.Test) bool { return test.Status == testreport.Failed })
}
