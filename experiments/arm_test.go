package experiments

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALabelIsInheritedAndChangesNoDigest(t *testing.T) {
	f := mustLoad(t, someTasks+aModel+"label: GPU\narms: {control: , free: {label: ''}, late: {label: '', from_ticket: 2}, other: {label: mac}}\n", nil)
	labels := map[string]string{}
	for _, arm := range f.Arms {
		labels[arm.Name] = arm.WorkerLabel()
	}
	require.Equal(t, map[string]string{"control": "gpu", "free": "", "late": "gpu", "other": "mac"}, labels)
	require.Equal(t, []string{"", "gpu", "mac"}, f.Labels())
	require.Len(t, f.ForLabel("gpu").Arms, 2)
	require.Equal(t, mustLoad(t, minimal, nil).Arms[0].Digest(), f.Arms[0].Digest())
}

func TestALabelThatNoWorkerCouldMeetIsRefused(t *testing.T) {
	for arms, want := range map[string]string{
		"{control: {label: a/b}}":                                 "exp.yaml:3",
		"{control: {label: a}, late: {label: b, from_ticket: 2}}": "give both one label",
	} {
		_, err := load(t, someTasks+aModel+"arms: "+arms, nil)
		require.ErrorContains(t, err, want)
	}
}
