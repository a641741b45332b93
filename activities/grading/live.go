package grading

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// VerifyLive runs a ticket's verifier in the agent's sandbox. processes says whether the agent left any running. Store the work
// first: afterwards the environment holds the tests, and must be discarded. The caller is inside Host.Share.
func VerifyLive(ctx context.Context, host *environment.Host, env *environment.Environment, work Work, processes bool) (Graded, error) {
	g, undo := newGrader(host, work), tooling.UndoAll
	if processes {
		undo = tooling.UndoAdded
	}
	plan, err := g.plan(ctx, undo)
	switch {
	case err != nil:
		return Graded{}, err
	case !processes && len(plan.PutBack) > 0:
		return g.checkCopy(ctx, plan) // no processes would be lost, so a copy will do
	case !processes:
		return g.check(ctx, g.inPlace(env, ""), plan)
	}
	rewardFolder, err := g.privateRewardFolder(ctx)
	if err == nil {
		err = env.RemoveAdded(ctx, filesOf(plan.PutBack))
	}
	if err != nil {
		return Graded{}, err
	}
	return g.check(ctx, g.inPlace(env, rewardFolder), plan)
}

// KeepEarned applies today's rules to the stored results of a live verifier, which cannot run again.
func KeepEarned(ctx context.Context, host *environment.Host, work Work, stored []notebook.CheckResult) (Graded, error) {
	return grade(ctx, host, work, func(ctx context.Context, g grader) (Graded, error) {
		graded := Graded{Checks: stored}
		plan, err := g.plan(ctx, tooling.UndoNone)
		if err == nil {
			err = g.keepEarned(ctx, &graded, plan)
		}
		return graded, err
	})
}

// inPlace runs the verifier beside the agent's processes.
func (g grader) inPlace(env *environment.Environment, rewardFolder string) runner {
	return func(ctx context.Context) (run, error) {
		err := env.Reconnect(ctx, environment.ChecksAccess(g.Task.At(g.Ticket)))
		if err == nil && env.Image == "" {
			// Outside a container these start empty, so all that is in them is the agent's.
			err = env.Remove(ctx, lists.Filter(g.Task.Roots(), g.holdsTests)...)
		}
		if err != nil {
			return nil, err
		}
		ran, err := g.runIn(ctx, env, rewardFolder)
		if err != nil || ran.doubtful().cause == "" {
			return ran, err
		}
		// Retrying in a sandbox that has died would show nothing.
		if _, err := env.Run(ctx, sandbox.Command{Script: "true"}); errors.Is(err, sandbox.ErrEnded) {
			return nil, err
		}
		return ran, nil
	}
}

func (g grader) holdsTests(folder string) bool {
	return slices.ContainsFunc(g.planned().Verifier.Files, func(files tasks.Placement) bool { return files.At == folder })
}

// privateRewardFolder picks a random folder for the reward, so that the agent's processes cannot
// write one. It returns "" for a verifier that cannot be redirected there.
func (g grader) privateRewardFolder(ctx context.Context) (string, error) {
	folder := path.Join(rewardFolderOf(*g.planned().Verifier), "."+rand.Text())
	follows, err := remember(g, "movable-rewards", func(g grader) (follows bool, err error) {
		_, err = g.retry(ctx, func(ctx context.Context) (ran run, err error) {
			ran, follows, err = g.tryMove(ctx, folder)
			return ran, err
		})
		return follows, err
	})
	if !follows {
		return "", err
	}
	return folder, err
}

// tryMove reports whether, on the untouched files, the verifier writes its reward to folder and nowhere else.
func (g grader) tryMove(ctx context.Context, folder string) (ran run, follows bool, err error) {
	untouched, err := g.host.Create(g.host.ScratchName(), g.Origin, g.Origin.Prepared)
	if err != nil {
		return nil, false, err
	}
	defer untouched.Discard()
	if err := g.start(ctx, untouched, g.Origin.Prepared, nil); err != nil {
		return nil, false, err
	}
	if ran, err = g.runIn(ctx, untouched, folder); err != nil {
		return nil, false, err
	}
	usual, _, err := findReward(ctx, untouched, g.planned().Verifier.Rewards)
	return ran, ran.noVerdict() == nil && usual == "", err
}
