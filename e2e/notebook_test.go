package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNotebookDropsAClaimThatASecondExperimentBuries(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"one.csv":  "task,arm,score\n" + strings.Repeat("a,old,0\na,new,1\n", 3),
		"wide.csv": "task,arm,score\nb,old,0\nb,new,0\nc,old,1\nc,new,1\nd,old,1\nd,new,1\n",
		"back.csv": "task,arm,score\n" + strings.Repeat("e,new,0\ne,old,1\n", 3),
	})
	p.nightlab("import", "one.csv", "--as", "one").exits(0)
	p.golden("claim", p.nightlab("claim", "New <b>wins</b>").exits(0).stdout)
	p.golden("require lead", p.nightlab("report", "--require", "lead").exits(0).stderr)
	p.golden("require finding", p.nightlab("report", "--require", "finding").exits(4).stderr)
	p.golden("unknown verdict", p.nightlab("report", "--require", "best").exits(2).failure())

	p.golden("import wide", p.nightlab("import", "wide.csv", "--as", "wide").exits(0).stderr)
	p.golden("no regression", p.nightlab("report", "wide", "--no-regression").exits(3).stderr)
	require.Empty(t, p.nightlab("import", "wide.csv", "--as", "wide").exits(0).stderr, "a change is announced once")
	p.golden("import back", p.nightlab("import", "back.csv", "--as", "back").exits(0).stderr)

	p.remove(".nightlab/notebook/announcement-3.json") // as if killed before it could say so
	p.golden("import back again", p.nightlab("import", "back.csv", "--as", "back").exits(0).stderr)

	p.nightlab("claim", "--withdraw", "2").exits(2)
	p.nightlab("claim", "--withdraw", "1", "--reason", "Too hasty").exits(0)
	written := p.nightlab("notebook").exits(0).stdout
	p.golden("notebook", written)
	require.Equal(t, written, p.nightlab("notebook").exits(0).stdout)
}

func TestNotebookShowsAmendmentsAndNotes(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.edit("experiment.yaml", "attempts: 1", "attempts: 2")
	p.golden("as planned", withoutTables(p.run(0).stdout))
	p.golden("claim", p.nightlab("claim", "Manners help").exits(0).stdout)
	p.nightlab("note", "Look at this one", "--trial", "experiment/chore/polite/1").exits(0)
	p.nightlab("note", "x", "--trial", "experiment/chore/polite/9").exits(2)
	p.nightlab("note", "x", "--task", "errand").exits(2)
	require.Contains(t, p.nightlab("show", "experiment/chore/polite/1").exits(0).stdout, "> Look at this one")

	p.edit("experiment.yaml", "attempts: 2", "attempts: 3")
	p.golden("amended", withoutTables(p.run(0).stdout))
	require.Equal(t, 4, p.report().Comparisons[0].AsPlanned.Trials)
	written := p.nightlab("notebook").exits(0).stdout
	p.golden("notebook", written)
	require.NotContains(t, written, p.dir)
}
