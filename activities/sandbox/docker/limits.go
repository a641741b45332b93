package docker

import (
	"fmt"

	"github.com/moby/moby/api/types/container"
)

// Limits bound what a container may use. Zero means no limit.
type Limits struct {
	CPUs   float64
	Memory int64 // bytes
	PIDs   int64
}

// Unenforced says, in a sentence each, which limits this engine will not apply.
func (e *Engine) Unenforced(limits Limits) []string {
	_, unenforced := e.resources(limits)
	return unenforced
}

func (e *Engine) resources(limits Limits) (r container.Resources, unenforced []string) {
	enforced := func(key string, wanted, supported bool) bool {
		if supported = supported && e.info.CgroupDriver != "none"; wanted && !supported {
			unenforced = append(unenforced, "the Docker engine cannot enforce limits."+key+", since it lacks that cgroup controller")
		}
		return wanted && supported
	}
	if enforced("cpus", limits.CPUs > 0, e.info.CPUCfsQuota) {
		if limits.CPUs > float64(e.info.NCPU) {
			unenforced = append(unenforced, fmt.Sprintf("limits.cpus is %g, but the Docker engine has only %d", limits.CPUs, e.info.NCPU))
		}
		r.NanoCPUs = int64(min(limits.CPUs, float64(e.info.NCPU)) * 1e9)
	}
	if enforced("memory", limits.Memory > 0, e.info.MemoryLimit) {
		r.Memory, r.MemorySwap = limits.Memory, limits.Memory // and so no swap
	}
	if enforced("pids", limits.PIDs > 0, e.info.PidsLimit) {
		r.PidsLimit = &limits.PIDs
	}
	return r, unenforced
}
