package leaderboard

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const invalid = -1

// runs gives an arm these scores on each task, at a dollar a point. Both are written NAME or NAME@DIGEST.
func runs(arm, taskList string, scores ...float64) (trials []notebook.Trial) {
	for task := range strings.FieldsSeq(taskList) {
		for _, score := range scores {
			var t notebook.Trial
			t.Arm, t.ArmDigest, _ = strings.Cut(arm, "@")
			t.Task, t.TaskDigest, _ = strings.Cut(task, "@")
			if t.Scripted = t.Arm == "scripted"; score != invalid {
				t.Score, t.Cost = &score, &score
			}
			trials = append(trials, t)
		}
	}
	return trials
}

// experiment puts each task in the suite named by its first letter, and takes an arm's name for its agent.
func experiment(name string, parts ...[]notebook.Trial) notebook.Results {
	r := notebook.Results{Trials: slices.Concat(parts...)}
	planned := &r.Plan.Experiment
	planned.Name = name
	for arm := range lists.GroupBy(r.Trials, func(t notebook.Trial) string { return t.Arm }) {
		planned.Arms = append(planned.Arms, experiments.Arm{Name: arm, Agent: experiments.Agent(arm)})
	}
	for task := range lists.GroupBy(r.Trials, func(t notebook.Trial) string { return t.Task }) {
		planned.Tasks = append(planned.Tasks, tasks.Task{Name: task, Suite: task[:1]})
	}
	return r
}

func build(t *testing.T, all ...notebook.Results) Leaderboard {
	board, err := Build(all, "", nil)
	require.NoError(t, err)
	return board
}

func outline(b Leaderboard) []string {
	return lists.Map(b.Tables, func(t Table) string {
		return fmt.Sprint(lists.Map(t.Rows, func(r Row) string { return r.Name }), " on ", t.Tasks, " not ", t.LeftOut)
	})
}

func TestUnevenAttemptsLeaveTaskWeightsEqual(t *testing.T) {
	board := build(t, experiment("e", runs("a", "x1", 1, 1, 1, invalid), runs("a", "y1", 0), runs("lost", "x1", invalid), runs("oracle", "x1", 1)))
	require.Equal(t, []string{"[a] on [x1 y1] not []"}, outline(board))
	row := board.Tables[0].Rows[0]
	require.Equal(t, []float64{0.5, 0.5, 4, 1}, []float64{row.Score, *row.Cost, float64(row.Trials), float64(row.Invalid)})
	require.Equal(t, map[string]float64{"x": 1, "y": 0}, row.Suites)
	require.Nil(t, row.Seconds)
	require.Equal(t, []Entry{{Name: "lost", Sources: []string{"e/lost"}, Invalid: 1}}, board.Unranked)
}

func TestArmsGoByDigest(t *testing.T) {
	board := build(t,
		experiment("e", runs("control@1", "t@1", 1), runs("new@2", "t@1", 0.5)),
		experiment("f", runs("control@2", "t@1", 0.5), runs("new@3", "t@1", 0)),
		experiment("g", runs("control", "t", 0.25)))
	require.Equal(t, []string{"[e/control e/new g/control f/new] on [t] not []"}, outline(board))
	require.Equal(t, []string{"e/new", "f/control"}, board.Tables[0].Rows[1].Sources)
}

func TestArmsAreRankedOnlyOnTasksTheyShare(t *testing.T) {
	require.Equal(t, []string{
		"[most all] on [a b c d] not [e]",
		"[few most all] on [a] not [b c d e]",
		"[other] on [z] not []",
		"[scripted] on [a] not []",
	}, outline(build(t, experiment("e",
		runs("all", "a b c d", 0.4), runs("all", "e", 1), runs("most", "a b c d", 0.45), runs("most", "e", invalid),
		runs("few", "a", 1), runs("other", "z", 1), runs("scripted", "a", 1)))))
	require.Equal(t, []string{"[a] on [t@1] not []", "[b] on [t@2] not []"},
		outline(build(t, experiment("e", runs("a@1", "t@1", 1)), experiment("f", runs("b@2", "t@2", 1)))))
}

func TestGroupsAndTies(t *testing.T) {
	const six = "a b c d e f"
	board := build(t, experiment("e", runs("p", six, 1, 1, 1), runs("q", six, 1, 1, 1), runs("r", six, 1, 1, 0.9), runs("s", six, 0, 0, 0)))
	require.Equal(t, [][2]int{{1, 1}, {1, 1}, {3, 1}, {4, 2}}, lists.Map(board.Tables[0].Rows, func(r Row) [2]int { return [2]int{r.Rank, r.Group} }))
}

func TestOnlyAFindingStartsAGroup(t *testing.T) {
	const four = "a b c d"
	wins, loses := runs("p", four, 1, 1, 1), runs("q", four, 0, 0, 0)
	looked := experiment("e", wins, loses)
	looked.Protocol.Amendments = slices.Repeat([]notebook.Amendment{{Look: true}}, 20)
	for name, c := range map[string]struct {
		results notebook.Results
		group   int
	}{
		"a finding":      {experiment("e", wins, loses), 2},
		"one task":       {experiment("e", runs("p", "a", 1, 1, 1, 1, 1, 1, 1, 1), runs("q", "a", 0, 0, 0, 0, 0, 0, 0, 0)), 1},
		"invalid trials": {experiment("e", wins, loses, runs("q", four, invalid, invalid, invalid, invalid, invalid, invalid, invalid, invalid, invalid, invalid, invalid, invalid), runs("p", four, invalid)), 1},
		"many looks":     {looked, 1},
	} {
		require.Equal(t, c.group, build(t, c.results).Tables[0].Rows[1].Group, name)
	}
}

func TestALateArmIsTestedAgainstTheControlThatRanBesideIt(t *testing.T) {
	const four = "a b c d"
	results := experiment("e", runs("old@1", four, 0, 0, 0, 0, 0, 0), runs("again@1", four, 1, 1, 1), runs("late@2", four, 1, 1, 1))
	require.Equal(t, 2, build(t, results).Tables[0].Rows[1].Group)
	planned := &results.Plan.Experiment
	planned.Control, planned.Arms = "old", []experiments.Arm{{Name: "old"}, {Name: "late", Control: "again"}, {Name: "again", Repeats: "old"}}
	require.Equal(t, 1, build(t, results).Tables[0].Rows[1].Group)
}

func TestAThirdArmCannotReverseTwoOthers(t *testing.T) {
	board := build(t,
		experiment("e", runs("p", "a b c d", 0.4), runs("p", "e", 1), runs("q", "a b c d", 0.5), runs("q", "e", 0)),
		experiment("f", runs("weak", "a b c d", 0)))
	require.Equal(t, []string{"[p q] on [a b c d e] not []", "[q p weak] on [a b c d] not [e]"}, outline(board))
	require.Equal(t, [][2]string{{"p", "q"}}, board.Tables[1].Reordered)
}

func TestSuiteAndRetiredTasks(t *testing.T) {
	all := []notebook.Results{experiment("e", runs("a", "x1 x2 y1", 1))}
	board, err := Build(all, "x", map[string]notebook.Retirement{"x2": {}, "y1": {}})
	require.NoError(t, err)
	require.Equal(t, []string{"[a] on [x1] not []"}, outline(board))
	require.Equal(t, []string{"x2"}, board.Retired)
	_, err = Build(all, "z", nil)
	require.ErrorContains(t, err, "those that have: x, y")
}

func TestNamesStayTextAndFitThePage(t *testing.T) {
	board := build(t, experiment("e", runs("=1\x1b[2J", "a b c d e f g h i", 1), runs(strings.Repeat("long", 40), "a b c d e f g h i", 0)))
	var terminal, csv strings.Builder
	require.NoError(t, board.Write(&terminal, render.Terminal))
	require.NoError(t, board.Write(&csv, render.CSV))
	require.NotContains(t, terminal.String(), "\x1b")
	require.NotContains(t, csv.String(), ",=1")
	for csvRow := range strings.SplitSeq(terminal.String(), "\n") {
		require.LessOrEqual(t, len([]rune(csvRow)), render.PageWidth)
	}
}

func BenchmarkLeaderboard(b *testing.B) {
	for _, size := range []struct{ arms, tasks, attempts int }{{2, 10_000, 5}, {100, 200, 5}, {100, 10, 3}} {
		random := rand.New(rand.NewPCG(1, 1))
		var parts [][]notebook.Trial
		for i := range size.arms * size.tasks * size.attempts {
			parts = append(parts, runs(fmt.Sprint(i%size.arms), fmt.Sprint(i/size.arms%size.tasks), random.Float64()))
		}
		all := []notebook.Results{experiment("e", parts...)}
		b.Run(fmt.Sprintf("%d arms, %d trials", size.arms, len(parts)), func(b *testing.B) {
			for b.Loop() {
				board, err := Build(all, "", nil)
				require.NoError(b, err)
				require.NoError(b, board.Write(io.Discard, render.Terminal))
			}
		})
	}
}
