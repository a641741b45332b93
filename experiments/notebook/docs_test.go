package notebook_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestAFailedTrialIsJudgedByTheDocsOfItsFailedTicket(t *testing.T) {
	tickets := []notebook.Ticket{
		{Number: 1, Docs: &notebook.Docs{Relevant: []string{"a.md"}}},
		{Number: 2, Docs: &notebook.Docs{Relevant: []string{"b.md"}, Passages: []transcript.Passage{{ID: "b.md#", Answers: []string{"b.md"}}}}},
		{Number: 3, Docs: &notebook.Docs{}},
		{Number: 4},
	}
	for failed, want := range []notebook.Retrieved{notebook.RetrievedSome, notebook.RetrievedNone, notebook.RetrievedAll, "", ""} {
		require.Equal(t, want, notebook.RetrievedIn(tickets, failed), failed)
	}
}
