package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestRetrievalDoesNotPassItsFailuresOffAsAllOfThem(t *testing.T) {
	trials := []*notebook.Trial{{Score: new(0.0), Passed: new(false), Retrieved: notebook.RetrievedAll}, {Score: new(0.0), Passed: new(false)}}
	r := Report{Arms: []Arm{{Name: "docs", Retrieval: buildRetrieval(trials)}}}
	require.Equal(t, []string{"docs failed 1 trial with relevant docs to find: 0 not retrieved in full, 1 retrieved and failed anyway."},
		r.retrieval().Sentences)
}
