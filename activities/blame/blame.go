// Package blame decides whose fault a failure is. What the agent or its files
// caused is scored. What the host caused is retried, and then invalid.
package blame

import "context"

// Party is who caused a failure.
type Party int

// The parties.
const (
	Host   Party = iota // or the task, the network or the provider: anyone but the agent
	Agent               // the failure is scored
	Nobody              // it did not happen again, so the later result counts
)

// Cause says how a step failed to give a plain result. The zero value means that it gave one.
type Cause string

// The causes.
const (
	Unstorable    Cause = "left files that cannot be stored"
	Interrupted   Cause = "was cut off by trouble with the lab or the worker"
	TimedOut      Cause = "ran out of time"
	OverLimit     Cause = "passed a limit of the sandbox"
	Killed        Cause = "was killed"
	OutOfMemory   Cause = "failed while the host was out of memory"
	NoVerdict     Cause = "gave no verdict"
	VerifierHung  Cause = "did not end"
	ServiceFailed Cause = "had a service that did not start"
	SetupFailed   Cause = "had a setup step that failed"
	Unknown       Cause = "broke"
)

// rule says how to find who caused a failure.
//
// A step that keeps failing with the agent's files is also run on the untouched files and, if it fails there, on the
// solution. If it works on either, the agent is to blame. If it fails on both, the host is.
type rule struct {
	runs int // how often to run on the agent's files, counting the first failure
	// otherwise is to blame when runs is 1, or the untouched files fail too and the task has no solution.
	otherwise Party
}

var table = map[Cause]rule{
	Unstorable:  {runs: 1, otherwise: Agent},
	Interrupted: {runs: 1, otherwise: Host},
	// The ticket may be to fix a hang or a runaway process, so the untouched files may have it too.
	TimedOut:  {runs: 2, otherwise: Agent},
	OverLimit: {runs: 2, otherwise: Agent},
	Killed:    {runs: 3, otherwise: Agent},
	// A later ticket's setup may need the earlier tickets' work, which the untouched files lack.
	SetupFailed:   {runs: 3, otherwise: Agent},
	OutOfMemory:   {runs: 3, otherwise: Host},
	NoVerdict:     {runs: 3, otherwise: Host},
	VerifierHung:  {runs: 2, otherwise: Host},
	ServiceFailed: {runs: 3, otherwise: Host},
	Unknown:       {runs: 3, otherwise: Host},
}

// Step runs what failed once more. Its error ends the search.
type Step func(context.Context) (Cause, error)

// Steps holds a step as it runs on each set of files.
type Steps struct {
	Work      Step // on the agent's files
	Untouched Step // nil if that would show nothing
	Solution  Step // nil if the task has none
}

// Find returns the party behind a step's first failure.
func Find(ctx context.Context, cause Cause, steps Steps) (Party, error) {
	rule := table[cause]
	party := rule.otherwise
	for run := 2; run <= rule.runs; run++ {
		// Compare before the last run, and not after it. Otherwise a host that recovered in between
		// would make the agent's files look like the cause.
		if run == rule.runs {
			var err error
			if party, err = steps.compare(ctx, rule); err != nil {
				return Host, err
			}
		}
		if again, err := steps.Work(ctx); err != nil {
			return Host, err
		} else if again == "" {
			return Nobody, nil
		}
	}
	return party, nil
}

// compare runs the step on files that the agent had no part in.
func (s Steps) compare(ctx context.Context, rule rule) (Party, error) {
	for _, step := range []Step{s.Untouched, s.Solution} {
		if step == nil {
			continue
		}
		if cause, err := step(ctx); err != nil {
			return Host, err
		} else if cause == "" {
			return Agent, nil
		}
	}
	if s.Solution != nil {
		return Host, nil
	}
	return rule.otherwise, nil
}
