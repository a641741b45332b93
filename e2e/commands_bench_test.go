package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"
)

// timedCommands run in this order, so each meets what the earlier ones left. A line that begins with "/" is a page.
var timedCommands = []string{
	"--version", "__complete show one/task-1/", "status", "trials one", "trials one --format csv", "trials one --format json",
	"report one", "report one --format markdown", "report one --format json", "report one --format csv", "report one --format html",
	"tasks", "leaderboard", "show one/task-1/control/1", "show one/task-1/control/1 --json", "try-rule one --when loop-breaker",
	"note Slow --experiment one", "claim Helps --experiment one --arm arm-1", "claim", "notebook",
	"/", "/leaderboard", "/tasks", "/notebook", "/report?experiment=one", "/trials?experiment=one",
	"/trial?id=one/task-1/control/1", "/compare?id=one/task-1/control/1&with=one/task-1/arm-1/1",
	"check one.yaml", "plan one.yaml", "retrieval one.yaml",
	"fork one/task-1/control/1 --at-ticket 1 --arm arm-1 --attempts 1",
	"export one --to exported", "import exported --as again --lab other", "regrade reweighed/one.yaml --no-check --dry-run",
	"regrade reweighed/one.yaml --no-check", "gc --dry-run", "gc",
}

// BenchmarkCommands prints the CPU time of each command and page, once, on a lab of
// 60 trials and on one of 15,000. A page's figure includes starting the server.
func BenchmarkCommands(b *testing.B) {
	for b.Loop() {
		small, large := grid{tasks: 5, arms: 2, attempts: 2}.filledLab(b), grid{tasks: 100, arms: 5, attempts: 10}.filledLab(b)
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "\ncommand or page\t60 trials, CPU s\t15,000 trials, CPU s")
		for _, line := range timedCommands {
			_, _ = fmt.Fprintf(table, "%s\t%.2f\t%.2f\n", line, small.cpuOf(line), large.cpuOf(line))
		}
		require.NoError(b, table.Flush())
	}
	b.ReportMetric(0, "ns/op")
}

func (p *project) cpuOf(line string) float64 {
	var run *process
	if strings.HasPrefix(line, "/") {
		run = p.serveOnce(line)
	} else {
		run = p.nightlab(strings.Fields(line)...)
		<-run.done // on a busy machine some outlast patience
		run.exits(0)
	}
	return (run.cmd.ProcessState.UserTime() + run.cmd.ProcessState.SystemTime()).Seconds()
}

func (p *project) serveOnce(page string) *process {
	server := visit(p.nightlab(serveOnAFreePort...))
	server.page(page)
	server.stop(syscall.SIGTERM)
	return server.process
}
