//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"strings"
)

// installation is what became of a contender's needs.
type installation struct {
	Programs []string // the path that each command printed
	Problem  string
}

// install needs the network on first use. A failure leaves out only that contender.
func install(ctx context.Context, all []contender) map[string]installation {
	installed := map[string]installation{}
	for _, c := range all {
		var result installation
		for _, need := range c.needs {
			log.Printf("%s needs %s", c.name, need)
			var complaint strings.Builder
			args := strings.Fields(need)
			cmd := exec.CommandContext(ctx, args[0], args[1:]...)
			cmd.Stderr = &complaint
			path, err := cmd.Output()
			if err != nil {
				result.Problem = fmt.Sprintf("%s: %v\n%s", need, err, ending(complaint.String(), logLength))
				break
			}
			result.Programs = append(result.Programs, strings.TrimSpace(string(path)))
		}
		installed[c.name] = result
	}
	return installed
}
