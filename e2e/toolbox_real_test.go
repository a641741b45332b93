//go:build real

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/agents"
)

func TestRealAgentListsItsSkillsToTheModel(t *testing.T) {
	eachRealAgent(t, false, func(t *testing.T, agent realAgent) {
		p := agent.project(t, "skills: [sums]")
		p.write(files{"sums/SKILL.md": "---\nname: sums\ndescription: Adds numbers.\n---\nAdd them.\n"})
		if adapter, _ := agents.Named(agent.name); adapter.Skills == "" {
			require.Contains(t, p.run(2).stderr, "has no skills")
			return
		}
		p.run(0)
		require.Equal(t, [2]int{1, 0}, usesIn(p.report())["skill:sums"])
	})
}
