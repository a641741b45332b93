package experiments

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExperimentHasALargestSize(t *testing.T) {
	sized := func(arms, attempts int) string {
		text := fmt.Sprintf("tasks: tasks/a\nagent: nop\nattempts: %d\narms: {", attempts)
		for i := range arms {
			text += fmt.Sprintf("a%d: {}, ", i)
		}
		return text + "}"
	}
	require.Len(t, mustLoad(t, sized(MaxArms, MaxTrials/MaxArms), nil).Arms, MaxArms)
	_, err := load(t, sized(MaxArms+1, 1), nil)
	require.ErrorContains(t, err, "exp.yaml:4: there are 1001 arms")
	_, err = load(t, sized(101, 10_000), nil)
	require.ErrorContains(t, err, "exp.yaml:3: its attempts, tasks and arms make 1010000 trials")
}
