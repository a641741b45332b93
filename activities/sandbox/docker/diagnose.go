package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// Diagnose says whether an engine answers, and what it cannot do. Having none is
// a failure only if it is needed.
func Diagnose(ctx context.Context, needed bool) []sandbox.Finding {
	e, err := Connect(ctx)
	switch {
	case err != nil && needed:
		return []sandbox.Finding{{Name: Kind, Detail: err.Error()}}
	case err != nil:
		return []sandbox.Finding{{Name: Kind, OK: true, Detail: "needed only by tasks with an image; " + err.Error()}}
	}
	limits := sandbox.Finding{Name: "docker limits", OK: true, Detail: "cpus, memory and pids are enforced"}
	if unenforced := e.Unenforced(Limits{CPUs: 1, Memory: 1, PIDs: 1}); len(unenforced) > 0 {
		limits.Detail = strings.Join(unenforced, "; ")
		limits.Fix = "use an engine that runs as root, or a rootless one on cgroup v2 with systemd"
	}
	about := fmt.Sprintf("engine %s at %s: %s, %d CPUs, %.1f GiB", e.info.ServerVersion, e.api.DaemonHost(), e.info.Architecture, e.info.NCPU, float64(e.info.MemTotal)/(1<<30))
	return []sandbox.Finding{{Name: Kind, OK: true, Detail: about}, limits}
}
