package flags

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestCustomFlags(t *testing.T) {
	denied := bash("git push")
	denied.Calls[0].Denied = true
	work := changing(edit("app/a.rb", "check!\n", "# TODO\n"), edit("old.rb", "a\n", ""))
	work.Checks = []Check{{Name: "works", Required: true, Passed: true}, {Name: "style"}}
	work.Transcript = transcript.FromTurns("", []transcript.Turn{
		bash("ls"), bash("ls"), bash("vi app/a.rb", "app/a.rb"), denied, {Text: "All tests pass."},
	}, transcript.Finished, transcript.Gaps{})

	for when, want := range map[string]Flag{
		`ran("^vi ")`: {Turn: 3, Detail: "vi app/a.rb"},
		`said("tests pass") && !ran("rails test")`: {Turn: 5, Detail: "All tests pass."},
		`added("TODO")`:                             {Turn: 3, Path: "app/a.rb", Detail: "# TODO"},
		`removed("check!")`:                         {Turn: 3, Path: "app/a.rb", Detail: "check!"},
		`changed("app")`:                            {Turn: 3, Path: "app/a.rb", Detail: "changed"},
		`deleted("**/*.rb")`:                        {Path: "old.rb", Detail: "deleted"},
		`not ran("ls") || max_repeat == 2`:          {Detail: `not ran("ls") || max_repeat == 2`},
		`passed && "style" in failed_checks`:        {Detail: `passed && "style" in failed_checks`},
		`calls_per_tool.bash + lines_removed == 6`:  {Detail: `calls_per_tool.bash + lines_removed == 6`},
		`ran("push") || created("**") || edits > 1`: {},
		`repeat_streak == 2 && longest_streak == 2 && current_streak == 1`: {Detail: `repeat_streak == 2 && longest_streak == 2 && current_streak == 1`},
		`let cost_usd = 1; cost_usd == 1`:                                  {Detail: `let cost_usd = 1; cost_usd == 1`},
		`tokens >= 0`:                                                      {},
		`cost == 0`:                                                        {},
	} {
		var flags []Flag
		if want != (Flag{}) {
			want.Name = "mine"
			flags = append(flags, want)
		}
		require.Equal(t, flags, Raise(work, []Custom{{Name: "mine", When: when}}), when)
	}
	require.Equal(t, "mine:error", Raise(work, []Custom{{Name: "mine", When: `rules_fired[0] == "a"`}})[0].Name)

	work.Changes, work.DiffKnown = nil, false
	require.Empty(t, Raise(work, []Custom{{Name: "mine", When: `!changed("test")`}}), "an unknown diff is not an empty one")
}

func TestSilentTruncation(t *testing.T) {
	flat := bash("ls")
	flat.Usage = &transcript.Usage{Input: 4096}
	work := Work{Transcript: transcript.FromTurns("", []transcript.Turn{flat, flat, flat, flat}, transcript.Finished, transcript.Gaps{})}
	require.Equal(t, SilentTruncation, Raise(work, nil)[0].Name)
}
