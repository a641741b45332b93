package grading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

const (
	verifierName   = "verifier"
	maxRewardBytes = 1 << 20
)

// NoVerdict is a verifier that gave no reward that can be trusted.
type NoVerdict struct {
	Why    string `json:"why"`
	Output string `json:"output,omitempty"`
}

func (e *NoVerdict) Error() string {
	return strings.TrimSpace("grader error: " + e.Why + "\n" + e.Output)
}

// verifyCopy runs a ticket's verifier on a throwaway copy of the work.
func verifyCopy(ctx context.Context, host *machine.Host, work Work) ([]notebook.CheckResult, error) {
	host.Floor.RLock()
	defer host.Floor.RUnlock()
	copied, err := host.Create(host.ScratchName(), work.Origin, work.Snapshot)
	if err != nil {
		return nil, err
	}
	defer copied.Discard()
	broken, err := start(ctx, host, copied, work)
	if err != nil {
		return nil, err
	}
	if broken != "" {
		return []notebook.CheckResult{{Name: verifierName, Ticket: work.Ticket, Verdict: &tasks.Verdict{}, Output: broken}}, nil
	}
	return verify(ctx, copied, work)
}

// VerifyLive runs a ticket's verifier beside the agent's processes. The work must
// be stored first: the machine then holds the tests, and is fit only to discard.
func VerifyLive(ctx context.Context, place *machine.Machine, work Work) ([]notebook.CheckResult, error) {
	if err := place.Reconnect(ctx, machine.ChecksAccess(work.Task.At(work.Ticket))); err != nil {
		return nil, err
	}
	return verify(ctx, place, work)
}

func verify(ctx context.Context, place *machine.Machine, work Work) ([]notebook.CheckResult, error) {
	verifier, began := *work.Task.Tickets[work.Ticket-1].Verifier, time.Now()
	err := place.Place(ctx, verifier.Step)
	if err == nil {
		err = place.RunSteps(ctx, "the verifier's setup", verifier.Before...)
	}
	if failure, ok := errors.AsType[*machine.CommandError](err); ok {
		return nil, &NoVerdict{Why: failure.Error()}
	}
	if err == nil {
		err = place.Remove(ctx, slices.DeleteFunc(append([]string{verifier.Credit, verifier.Report}, verifier.Rewards...), isEmpty)...)
	}
	if err != nil {
		return nil, err
	}
	ran, err := place.RunScript(ctx, verifier.Step)
	if err != nil {
		return nil, err
	}
	verdict, err := readVerdict(ctx, place, verifier, ran)
	if ctx.Err() != nil || errors.Is(err, sandbox.ErrEnded) {
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		return nil, &NoVerdict{Why: err.Error(), Output: ran.Output}
	}
	return []notebook.CheckResult{{
		Name: verifierName, Ticket: work.Ticket, Passed: verdict.Reward == 1, Verdict: &verdict,
		Seconds: time.Since(began).Seconds(), Output: ran.Output,
	}}, nil
}

func isEmpty(text string) bool { return text == "" }

func readVerdict(ctx context.Context, place *machine.Machine, verifier tasks.Verifier, ran sandbox.Result) (tasks.Verdict, error) {
	verdict, err := readReward(ctx, place, verifier, ran)
	if err != nil {
		return verdict, err
	}
	if verifier.Credit != "" {
		text, found, err := place.ReadFile(ctx, verifier.Credit, testreport.MaxBytes)
		if err == nil && found {
			err = verdict.AddCredit(text)
		}
		if err != nil {
			return verdict, fmt.Errorf("the verifier's %s is of no use: %w", verifier.Credit, err)
		}
	}
	if verifier.Report != "" {
		// The report decides nothing, so one that cannot be read is only not shown.
		text, _, _ := place.ReadFile(ctx, verifier.Report, testreport.MaxBytes)
		tests, _ := testreport.Parse([]byte(text))
		for _, test := range tests {
			if test.Status != testreport.Skipped {
				verdict.Parts = append(verdict.Parts, tasks.Part{Name: test.Name, Passed: test.Status == testreport.Passed})
			}
		}
	}
	return verdict, nil
}

func readReward(ctx context.Context, place *machine.Machine, verifier tasks.Verifier, ran sandbox.Result) (verdict tasks.Verdict, err error) {
	if ran.TimedOut {
		return verdict, fmt.Errorf("the verifier did not end in %s", verifier.Timeout)
	}
	for _, name := range verifier.Rewards {
		text, found, err := place.ReadFile(ctx, name, maxRewardBytes)
		if err != nil {
			return verdict, err
		}
		if !found {
			continue
		}
		if verdict, err = tasks.ReadVerdict(name, text); err != nil {
			err = fmt.Errorf("the verifier's %s is of no use: %w", name, err)
		}
		return verdict, err
	}
	if reward := float64(1 - ran.ExitCode); verifier.ByExitCode && (reward == 0 || reward == 1) {
		return tasks.Verdict{Reward: reward, Score: reward}, nil
	}
	return verdict, fmt.Errorf("the verifier ended with exit code %d, and wrote no %s", ran.ExitCode, strings.Join(verifier.Rewards, " or "))
}

// Unready gives the results of a ticket whose own steps failed on what earlier
// tickets left, which ends the trial. For any other error it gives nil.
func Unready(ticket int, err error) []notebook.CheckResult {
	if failure, ok := errors.AsType[*machine.CommandError](err); ok && failure.Key == machine.TicketSetup && ticket > 1 {
		return []notebook.CheckResult{{Name: machine.TicketSetup, Ticket: ticket, Output: failure.Error()}}
	}
	return nil
}

// WasUnready reports whether a ticket's results came from Unready.
func WasUnready(task tasks.Task, ticket notebook.Ticket) bool {
	return task.Verifiers() > 0 && len(ticket.Checks) > 0 && ticket.Checks[0].Verdict == nil
}
