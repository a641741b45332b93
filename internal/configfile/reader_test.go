package configfile

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, name, text string) Value {
	t.Helper()
	top, err := ParseYAML(name, []byte(text))
	require.NoError(t, err)
	return top
}

func TestYAMLAndTOMLReadAlike(t *testing.T) {
	for _, top := range []Value{
		parse(t, "f.yaml", "name: a\nfast: true\nagent:\n  tags: [x, y]\n  time: 1.5\n  tmie: 2\n"),
		readTOML(t, t.TempDir(), "name = 'a'\nfast = true\n[agent]\ntags = ['x', 'y']\ntime = 1.5\ntmie = 2\n"),
	} {
		var r Reader
		agent := r.Mapping(top.Get("agent"))
		require.Equal(t, "a", r.Required(top.Get("name")))
		require.True(t, r.Bool(top.Get("fast")))
		require.Equal(t, []string{"x", "y"}, r.Texts(agent.Get("tags")))
		require.InDelta(t, 1.5, r.Number(agent.Get("time"), 9, 0, 2), 0)
		require.InDelta(t, 9, r.Number(agent.Get("absent"), 9, 0, 2), 0)
		require.Equal(t, map[string]string{"tmie": `use "time"`, "tags": `use "time"`}, maps.Collect(agent.UnknownKeys([]string{"time"})))
		require.NoError(t, r.Err())

		r.Number(agent.Get("time"), 9, 2, 3)
		r.Required(agent.Get("absent"))
		require.EqualError(t, r.Err(), top.File()+":5: agent.time must be a number from 2 to 3")
		require.EqualError(t, agent.Get("absent", "deeper").Errorf("x"), top.File()+":3: x")
	}
}

func TestMergedValuesKeepTheirFiles(t *testing.T) {
	parent := parse(t, "parent.yaml", "a:\n  kept: 1\n  replaced: 2\n  cleared: 3\n")
	merged := parse(t, "child.yaml", "a: {replaced: 4, cleared: ~}").Over(parent).WithText("5", "a", "added")
	got := map[string]string{}
	for _, key := range merged.Get("a").Keys() {
		v := merged.Get("a", key)
		got[v.Name()] = v.Errorf("%s", v.Text()).Error()
	}
	require.Equal(t, map[string]string{
		"a.kept": "parent.yaml:2: 1", "a.replaced": "child.yaml:1: 4", "a.cleared": "child.yaml:1: ", "a.added": "child.yaml:1: 5",
	}, got)
	require.Equal(t, "2", parent.Get("a", "replaced").Text())
}
