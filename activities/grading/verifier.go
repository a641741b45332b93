package grading

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	verifierName   = "verifier"
	maxRewardBytes = 1 << 20
)

// verify runs a verifier. If rewardFolder is set, it takes the place of the usual
// one in the verifier's script and files.
func verify(ctx context.Context, env *environment.Environment, verifier tasks.Verifier, rewardFolder string) (checkRun, error) {
	var edit *strings.Replacer
	if rewardFolder != "" {
		edit = strings.NewReplacer(rewardFolderOf(verifier), rewardFolder)
		verifier.Folders = append(slices.Clone(verifier.Folders), rewardFolder)
		verifier.Run, verifier.Rewards = edit.Replace(verifier.Run), lists.Map(verifier.Rewards, edit.Replace)
		verifier.Credit, verifier.Report = edit.Replace(verifier.Credit), edit.Replace(verifier.Report)
	}
	err := env.Place(ctx, verifier.Step, edit)
	if err == nil {
		err = env.RunSteps(ctx, "the verifier's setup", verifier.Before...)
	}
	if failure, ok := errors.AsType[*environment.CommandError](err); ok {
		return checkRun{broken: failure.Error(), cause: blame.NoVerdict}, nil
	}
	if err == nil {
		err = env.Remove(ctx, slices.DeleteFunc(append([]string{verifier.Credit, verifier.Report}, verifier.Rewards...), isEmpty)...)
	}
	if err != nil {
		return checkRun{}, err
	}
	watch := blame.StartWatch()
	ran, err := env.RunScript(ctx, verifier.Step)
	if err != nil {
		return checkRun{}, err
	}
	result := checkRun{output: ran.Output, timedOut: ran.TimedOut}
	if ran.TimedOut {
		result.broken, result.cause = fmt.Sprintf("the verifier did not end in %s", verifier.Timeout), blame.VerifierHung
		return result, nil
	}
	switch verdict, err := readVerdict(ctx, env, verifier, ran); {
	case blame.OfError(ctx, err) == blame.Interrupted:
		return result, err
	case err != nil:
		result.broken, result.cause = err.Error(), blame.NoVerdict
	case verdict.Score < 1:
		result.verdict, result.cause = verdict, watch.OfFailure(ran)
	default:
		result.verdict = verdict
	}
	return result, nil
}

func rewardFolderOf(verifier tasks.Verifier) string { return path.Dir(verifier.Rewards[0]) }

func isEmpty(text string) bool { return text == "" }

func readVerdict(ctx context.Context, env *environment.Environment, verifier tasks.Verifier, ran sandbox.Result) (tasks.VerifierResult, error) {
	verdict, err := readReward(ctx, env, verifier, ran)
	if err != nil {
		return verdict, err
	}
	if verifier.Credit != "" {
		text, found, err := env.ReadFile(ctx, verifier.Credit, testreport.MaxBytes)
		if err == nil && found {
			err = verdict.AddCredit(text)
		}
		if err != nil {
			return verdict, fmt.Errorf("the verifier's %s is of no use: %w", verifier.Credit, err)
		}
	}
	if verifier.Report != "" {
		// The report decides nothing, so one that cannot be read is only not shown.
		text, _, _ := env.ReadFile(ctx, verifier.Report, testreport.MaxBytes)
		tests, _ := testreport.Parse([]byte(text))
		for _, test := range tests {
			if test.Status != testreport.Skipped {
				verdict.Parts = append(verdict.Parts, tasks.Part{Name: test.Name, Passed: test.Status == testreport.Passed})
			}
		}
	}
	return verdict, nil
}

func readReward(ctx context.Context, env *environment.Environment, verifier tasks.Verifier, ran sandbox.Result) (verdict tasks.VerifierResult, err error) {
	name, text, err := findReward(ctx, env, verifier.Rewards)
	if err != nil {
		return verdict, err
	}
	if name != "" {
		if verdict, err = tasks.ReadVerifierResult(name, text); err != nil {
			err = fmt.Errorf("the verifier's %s is of no use: %w", name, err)
		}
		return verdict, err
	}
	if reward := float64(1 - ran.ExitCode); verifier.ByExitCode && (reward == 0 || reward == 1) {
		return tasks.VerifierResult{Reward: reward, Score: reward}, nil
	}
	return verdict, fmt.Errorf("the verifier ended with exit code %d, and wrote no %s", ran.ExitCode, strings.Join(verifier.Rewards, " or "))
}

// findReward reads the first of the files that exists. The name is empty if none does.
func findReward(ctx context.Context, env *environment.Environment, names []string) (name, text string, err error) {
	for _, name := range names {
		if text, found, err := env.ReadFile(ctx, name, maxRewardBytes); found || err != nil {
			return name, text, err
		}
	}
	return "", "", nil
}
