package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAUserIDNeedsNoName(t *testing.T) {
	t.Parallel()
	nameless := []string{"--map-user=61234", "--map-group=61234"}
	need(t, exec.Command("unshare", append(nameless, "true")...).Run())
	for name, home := range map[string][]string{"with no home": nil, "with the home that Docker gives": {"HOME=/"}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, chore)
			p.env = append(slices.DeleteFunc(p.env, func(variable string) bool { return strings.HasPrefix(variable, "HOME=") }), home...)
			p.launch("unshare", slices.Concat(nameless, []string{binary, "run", "experiment.yaml"})...).exits(0)
			require.Equal(t, choreScores, p.trials().scores())
		})
	}
}
