package main

import (
	"io"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func newTree() *cobra.Command { return newRootCommand(&app{stdout: io.Discard, stderr: io.Discard}) }

func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		eachCommand(child, visit)
	}
}

// invocations gives the arguments of each nightlab in a line of shell.
func invocations(t *testing.T, line string) (all [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	require.NoError(t, err, line)
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && call.Args[0].Lit() == "nightlab" {
			args, err := expand.Fields(nil, call.Args[1:]...)
			require.NoError(t, err, line)
			all = append(all, args)
		}
	}
	require.NotEmpty(t, all, line)
	return all
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(newTree(), func(command *cobra.Command) {
		require.NotEmpty(t, command.Example, command.CommandPath())
		for line := range strings.Lines(command.Example) {
			for _, args := range invocations(t, line) {
				found, rest, err := newTree().Find(args)
				require.NoError(t, err, line)
				require.Contains(t, found.CommandPath(), command.CommandPath(), line)
				require.NoError(t, found.ParseFlags(rest), line)
				require.NoError(t, found.ValidateArgs(found.Flags().Args()), line)
				require.NoError(t, found.ValidateRequiredFlags(), line)
				require.NoError(t, found.ValidateFlagGroups(), line)
			}
		}
	})
}

func TestTemporalIsShownWhereItIsUsedAndTakenEverywhere(t *testing.T) {
	var shown []string
	for _, command := range newTree().Commands() {
		if strings.Contains(command.UsageString(), "--temporal HOST:PORT") {
			shown = append(shown, command.Name())
		}
		app := &app{}
		found, rest, err := newRootCommand(app).Find([]string{"--temporal", "127.0.0.1:1", command.Name()})
		require.NoError(t, err)
		require.NoError(t, found.ParseFlags(rest))
		require.Equal(t, "127.0.0.1:1", app.temporal)
	}
	require.Equal(t, []string{"run", "status", "pause", "resume", "cancel", "worker", "fork"}, shown)
}

func TestVersionNamesItsSource(t *testing.T) {
	stamped := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}
	}
	for want, info := range map[string]debug.BuildInfo{
		"commit abc":               {Settings: stamped("false")},
		"commit abc, with changes": {Settings: stamped("true")},
		"commit 0123456789ab":      {Main: debug.Module{Version: "v0.1.1-0.20260102030405-0123456789ab", Sum: "h1:x"}},
		"module h1:x":              {Main: debug.Module{Version: "v0.1.0", Sum: "h1:x"}},
		"not recorded; build in a git checkout, with -buildvcs=true": {Main: debug.Module{Version: "(devel)"}},
	} {
		require.Equal(t, want, sourceOf(&info))
	}
}
