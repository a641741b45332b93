package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// tool acts only through commands, so that its paths resolve inside the sandbox.
// The gateway has checked the arguments against the parameters.
type tool struct {
	gateway.Tool
	run      func(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error)
	readOnly bool
}

var pathParameter = gateway.Parameter{Name: "path", Description: "Relative to the project's folder, or absolute"}

var builtinTools = []tool{
	codeSearchTool,
	{run: runBash, Tool: gateway.Tool{
		Name:        "bash",
		Description: "Run a command in a new bash shell in the project's folder. Long output loses its middle.",
		Parameters:  []gateway.Parameter{{Name: "command"}},
	}},
	{run: readFile, readOnly: true, Tool: gateway.Tool{
		Name:        "read",
		Description: "Show lines of a text file.",
		Parameters: []gateway.Parameter{
			pathParameter,
			{Name: "offset", Description: "The first line, counted from 1", Integer: true, Optional: true},
			{Name: "limit", Description: fmt.Sprintf("How many lines; default %d", defaultReadLines), Integer: true, Optional: true},
		},
	}},
	{run: writeFile, Tool: gateway.Tool{
		Name:        "write",
		Description: "Create or replace a file, making its folders.",
		Parameters:  []gateway.Parameter{pathParameter, {Name: "content"}},
	}},
	{run: editFile, Tool: gateway.Tool{
		Name:        "edit",
		Description: "Replace one passage of a file.",
		Parameters: []gateway.Parameter{
			pathParameter,
			{Name: "old", Description: "Exact text that occurs once in the file"},
			{Name: "new", Description: "The text to put in its place"},
		},
	}},
}

func toolNamed(tools []tool, name string) (tool, error) {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return tool{}, fmt.Errorf("unknown tool %q; the tools are %s", name, strings.Join(lists.Map(tools, func(t tool) string { return t.Name }), ", "))
	}
	return tools[i], nil
}

// toolsOf returns the tools that the arm lists, or the default ones if it lists none, and then those of its toolbox.
func toolsOf(arm experiments.Arm, served []tool) (tools []tool, err error) {
	names := arm.Tools
	if len(names) == 0 {
		names = experiments.BuiltinTools
	}
	for _, name := range names {
		t, err := toolNamed(builtinTools, name)
		if err != nil {
			return nil, err
		}
		tools = append(tools, t)
	}
	return slices.Concat(tools, declaredTools(arm), served), nil
}

// shell runs commands under a timeout.
type shell struct {
	env     Environment
	timeout time.Duration
}

func (s shell) run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Timeout = s.timeout
	return s.env.Run(ctx, command)
}

func runBash(ctx context.Context, sh shell, arguments gjson.Result) (sandbox.Result, error) {
	result, err := sh.run(ctx, sandbox.Command{Script: arguments.Get("command").Str})
	if limited, ok := sh.env.(sandbox.Limited); ok {
		result.Output = sandbox.AppendLine(result.Output, limited.Notices())
	}
	return result, err
}

// formatResult turns a command's result into the text that the model sees.
func formatResult(ran sandbox.Result, timeout time.Duration) transcript.Result {
	var note string
	switch {
	case ran.TimedOut:
		note = fmt.Sprintf("[timed out and killed after %s]", timeout.Round(time.Millisecond))
	case ran.ExitCode != 0:
		note = fmt.Sprintf("[exit code %d]", ran.ExitCode)
	case ran.Output == "":
		note = "[no output]"
	}
	return transcript.Result{Output: sandbox.AppendLine(ran.Output, note), ExitCode: ran.ExitCode, TimedOut: ran.TimedOut}
}
