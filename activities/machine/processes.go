package machine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

const listProcesses = `for p in /proc/[0-9]*; do read -r stat <"$p/stat" && [[ ${stat##*) } != Z* ]] && echo "${p#/proc/}"; done 2>/dev/null; true`

// Processes lists the ids of those that run in an isolated sandbox. It looks
// twice, since looking takes processes too.
func (m *Machine) Processes(ctx context.Context) ([]string, error) {
	var looks [2][]string
	for i := range looks {
		result, err := m.Run(ctx, sandbox.Command{Script: listProcesses, Timeout: time.Minute, MaxOutput: 1 << 20})
		if err != nil {
			return nil, err
		}
		looks[i] = strings.Fields(result.Output)
	}
	return slices.DeleteFunc(looks[0], func(id string) bool { return !slices.Contains(looks[1], id) }), nil
}
