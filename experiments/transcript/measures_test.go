package transcript

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// worked has one turn for each command. A command that starts with + makes an edit.
func worked(commands ...string) *Transcript {
	var turns []Turn
	for _, command := range commands {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		call := Call{Tool: "bash", Arguments: string(arguments), Result: &Result{}}
		if strings.HasPrefix(command, "+") {
			call.Result.Changed = []string{"file"}
		}
		turns = append(turns, Turn{Calls: []Call{call}})
	}
	return FromTurns("", turns, Finished, Gaps{})
}

func TestRepeats(t *testing.T) {
	for commands, want := range map[string][5]int{ // most, longest streak, streak now, idle, idle streak
		"a a a b":        {3, 3, 1, 2, 0},
		"a b a b a":      {3, 1, 1, 3, 3},
		"test +1 test":   {2, 1, 1, 0, 0},
		"+add +add +add": {3, 3, 3, 0, 0},
		"a +1 a a":       {3, 2, 2, 1, 1},
	} {
		done := worked(strings.Fields(commands)...)
		m, now := done.Measures(), done.Counts()
		require.Equal(t, want, [5]int{*m.MaxRepeat, *m.RepeatStreak, now.CurrentStreak, *m.IdleRepeats, now.IdleStreak}, commands)
	}
}

func TestFilesRead(t *testing.T) {
	for command, want := range map[string]int{
		`cat a ./a "b c" 'd'`:                            3,
		`head -n 20 a | tail -5 && /usr/bin/tail -c 9 b`: 2,
		`sed -n '1,20p' a; sed -n -e 1p b 2>/dev/null`:   2,
		`sed s/a/b/ c; sed -n; grep x y; echo cat z`:     0,
		"cat > a <<E\ncat b\nE":                          0,
		`cat *.go "$file" -`:                             0,
		`cat "a`:                                         0,
		strings.Repeat("(", 1<<20):                       0,
	} {
		require.Equal(t, want, *worked(command, "+edit", "cat late").Measures().FilesReadBeforeEdit, "%.60s", command)
	}
	reads := Turn{Calls: []Call{
		{Tool: "read", Arguments: `{"path":"a"}`, Result: &Result{}},
		{Tool: "read", Arguments: `{"path":"missing"}`, Result: &Result{ExitCode: 1}},
		{Tool: "read", Arguments: `{"path":"unanswered"}`},
	}}
	m := FromTurns("", []Turn{reads, reads}, Stopped, Gaps{}).Measures()
	require.Equal(t, 1, *m.FilesReadBeforeEdit)
	require.Equal(t, map[string]int{"read": 6}, m.CallsPerTool)
	require.False(t, *m.StoppedByItself)
}

func TestSumOfTickets(t *testing.T) {
	m := Sum([]Measures{worked("a", "a", "cat x").Measures(), worked("a", "+1").Measures(), worked("+2").Measures()})
	require.Equal(t, []int{6, 2, 1, 5, 1}, []int{*m.Calls, *m.MaxRepeat, *m.IdleRepeats, *m.FirstEditCall, *m.FilesReadBeforeEdit})
	require.Equal(t, map[string]int{"bash": 6}, m.CallsPerTool)
	require.True(t, *m.StoppedByItself)
	require.Zero(t, *Sum(nil).Turns)
}

func TestUnknownStaysUnknown(t *testing.T) {
	m := FromTurns("", worked("a", "a").Turns, "", Gaps{Edits: true, Time: true}).Measures()
	want := Measures{
		Turns: new(2), Calls: new(2), DuplicateRate: new(0.5), MaxRepeat: new(2), RepeatStreak: new(2),
		CallsPerTool: map[string]int{"bash": 2},
	}
	require.Equal(t, want, m)
	require.Equal(t, Measures{}, Sum([]Measures{{}, worked("+1").Measures()}))
}

// fieldsOf gives the JSON name of each field by its address. The fields of a nested struct have no such name.
func fieldsOf(value reflect.Value) map[any]string {
	fields := map[any]string{}
	for field, held := range value.Fields() {
		if held.Kind() != reflect.Struct {
			fields[held.Addr().Interface()], _, _ = strings.Cut(field.Tag.Get("json"), ",")
			continue
		}
		for address := range fieldsOf(held) {
			fields[address] = ""
		}
	}
	return fields
}

func TestEveryFieldHasOneRow(t *testing.T) {
	var all Measures
	fields := fieldsOf(reflect.ValueOf(&all).Elem())
	for _, m := range Stored {
		name, found := fields[m.field(&all)]
		require.True(t, found, "%s shares its field with another row", m.Name)
		require.Equal(t, cmp.Or(name, m.Key()), m.Key())
		delete(fields, m.field(&all))

		if m.Unit == UnitCountsByName {
			m.SetCounts(&all, map[string]int{"a": 1})
			require.Equal(t, map[string]int{"a": 1}, m.CountsOf(&all), m.Name)
		} else {
			m.Set(&all, 1)
			require.Equal(t, 1.0, m.get(&all), "the field of %s has a type that rows cannot store", m.Name)
		}
	}
	require.Empty(t, slices.Collect(maps.Values(fields)), "add a row to Table for each of these fields")
	for _, m := range Table {
		require.Same(t, m, MeasureNamed(m.Name), "two rows have one name")
	}
}

func TestEachKindOfSum(t *testing.T) {
	a := Measures{
		Calls: new(4), Edits: new(0), DuplicateRate: new(0.5), RepeatStreak: new(3), StoppedByItself: new(true), Cost: new(0.25),
		FaultsRecovered: Faults{CutOff: 1}, Discarded: Discarded{1, 2, 0.5}, CallsPerTool: map[string]int{"bash": 4},
	}
	b := Measures{
		Calls: new(6), Edits: new(1), DuplicateRate: new(1.0 / 6), RepeatStreak: new(2), StoppedByItself: new(false), FirstEditCall: new(2),
		FaultsRecovered: Faults{CutOff: 2}, FaultsCorrected: Faults{EmptyReply: 1}, Discarded: Discarded{1, 2, 0.5}, SilentTruncation: true,
	}
	require.Equal(t, Measures{
		Calls: new(10), Edits: new(1), DuplicateRate: new(0.3), RepeatStreak: new(3), StoppedByItself: new(false), FirstEditCall: new(6),
		FaultsRecovered: Faults{CutOff: 3}, FaultsCorrected: Faults{EmptyReply: 1}, Discarded: Discarded{2, 4, 1}, SilentTruncation: true,
	}, Sum([]Measures{a, b}))
}

func TestStatedTotalsStand(t *testing.T) {
	stated := Measures{Cost: new(0.0), CacheWriteTokens: 7}
	measured := Measures{Turns: new(2), Cost: new(1.0), CacheReadTokens: 3, CacheWriteTokens: 4}
	require.Equal(t, Measures{Turns: new(2), Cost: new(0.0), CacheReadTokens: 3, CacheWriteTokens: 7}, stated.Or(measured))
}
