package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/agents"
)

func installCodex(t *testing.T, script string) agents.Install {
	file := filepath.Join(t.TempDir(), "codex")
	require.NoError(t, os.WriteFile(file, []byte(script), 0o755))
	install, err := agents.Inspect(file, "")
	require.NoError(t, err)
	return install
}

func TestAnAgentIsFoundOnTheWorkersOwnPath(t *testing.T) {
	own, other := installCodex(t, "one"), installCodex(t, "two")
	absent := filepath.Join(t.TempDir(), "codex")
	onPath := func(file, build string) experiments.Program {
		return experiments.Program{Build: build, Location: experiments.Location{Path: file, OnPath: true}}
	}
	for name, c := range map[string]struct {
		planned           experiments.Program
		path, want, cause string
	}{
		"the submitter had none":         {path: own.File, want: own.File},
		"the submitter had it elsewhere": {planned: onPath(absent, own.Build), path: own.File, want: own.File},
		"the planned place comes first":  {planned: onPath(other.File, other.Build), path: own.File, want: other.File},
		"only the sandbox may have it":   {path: absent},
		"another build":                  {planned: onPath(absent, other.Build), path: own.File, cause: "two versions are not pooled"},
		"not on this worker":             {planned: onPath(absent, own.Build), path: absent, cause: "codex is not on this machine's PATH"},
		"a written path is kept to": {
			planned: experiments.Program{Build: own.Build, Location: experiments.Location{Path: absent}}, path: own.File, cause: "there is no program at " + absent,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PATH", filepath.Dir(c.path))
			installation, err := FindInstallation(experiments.Arm{Agent: "codex", Program: c.planned}, "native")
			require.Equal(t, c.want, installation.install.File)
			if c.cause == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorAs(t, err, new(*gateway.FatalError))
			require.ErrorContains(t, err, c.cause)
		})
	}
}

// latecomer is an environment of an experiment whose first trial had version 1.
type latecomer struct{ Environment }

func (latecomer) Agree(string, string) (string, error) { return "codex 1", nil }

func TestWorkersMustHaveOneVersionOfAMountedAgent(t *testing.T) {
	mounted, inImage := program{env: latecomer{}, build: "sha256:1"}, program{env: latecomer{}}
	require.NoError(t, mounted.agree("codex 1"))
	require.ErrorContains(t, mounted.agree("codex 2"), "is codex 2 on this worker, but was codex 1")
	require.NoError(t, inImage.agree("codex 2"))
}
