package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const interruptedNotice = "This call was interrupted by a restart. It may have done all, some or none of its work, " +
	"and background processes have ended. Check before you repeat it."

// builtin asks the model, runs its calls, and asks again. All its state is in the journal.
type builtin struct {
	Job
	session    *gateway.Session
	transcript *transcript.Transcript
	tools      []tool
}

func workBuiltin(ctx context.Context, job Job) error {
	served, stop, err := startServers(ctx, job.Environment, job.Arm)
	defer stop()
	if err != nil {
		return err
	}
	tools, err := toolsOf(job.Arm, served)
	if err != nil {
		return err
	}
	config, err := job.config(tools)
	if err != nil {
		return err
	}
	session, err := job.Gateway.Open(config)
	if err != nil {
		return err
	}
	b := builtin{Job: job, session: session, tools: tools, transcript: job.Config.Journal.Transcript()}
	err = b.start(ctx)
	for err == nil && b.transcript.Outcome == "" {
		err = b.step(ctx)
	}
	return err
}

func (b builtin) start(ctx context.Context) error {
	system, err := b.system()
	if err != nil {
		return err
	}
	offered := lists.Map(b.tools, func(t tool) gateway.Tool { return t.Tool })
	if b.Search != nil {
		offered = append(offered, searchTool)
	}
	prompt := b.transcript.Prompt
	if !b.transcript.Started() {
		if prompt, err = ticketPrompt(ctx, b.Job); err != nil {
			return err
		}
	}
	return b.session.Start(system, prompt, offered)
}

func (b builtin) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch call := b.transcript.Pending(); {
	case call == nil:
		return b.ask(ctx)
	case call.Begun:
		return b.finish(transcript.Result{Output: interruptedNotice, ExitCode: -1, Interrupted: true}, 0)
	case call.Tool == searchTool.Name && b.Search != nil:
		return b.searchDocs(ctx, *call)
	default:
		return b.run(ctx, *call)
	}
}

func (b builtin) ask(ctx context.Context) error {
	if len(b.transcript.Turns) > 0 {
		if err := b.Environment.Checkpoint(); err != nil {
			return err
		}
	}
	return b.session.Ask(ctx)
}

func (b builtin) run(ctx context.Context, call transcript.Call) error {
	tool, err := toolNamed(b.tools, call.Tool)
	if err != nil {
		return err
	}
	if allowed, err := b.session.BeginCall(); !allowed {
		return err
	}
	began := awake.Now()
	timeout := b.session.Within(b.Arm.CommandTimeout)
	ran, err := tool.run(ctx, shell{b.Environment, timeout}, gjson.Parse(call.Arguments))
	if err != nil {
		return err
	}
	result, took := formatResult(ran, timeout), awake.Since(began)
	if tool.readOnly {
		return b.session.FinishCall(result, took)
	}
	return b.finish(result, took)
}

// finish stores the result of a call that may have edited files.
func (b builtin) finish(result transcript.Result, took time.Duration) (err error) {
	if result.Changed, err = b.Environment.Changes(); err != nil {
		return err
	}
	return b.session.FinishCall(result, took)
}

// Search finds passages in an arm's documentation.
type Search func(ctx context.Context, query string) (transcript.Excerpts, error)

var searchTool = gateway.Tool{
	Name:        "search_docs",
	Description: "Search the documentation, and show the passages that fit best.",
	Parameters:  []gateway.Parameter{{Name: "query", Description: "A question, some words or an identifier"}},
}

// searchDocs searches before it begins the call. An outage of the embeddings server then
// costs the agent no time, and the call can be made again.
func (b builtin) searchDocs(ctx context.Context, call transcript.Call) error {
	found, err := b.Search(ctx, gjson.Get(call.Arguments, "query").Str)
	if err != nil {
		return err
	}
	if allowed, err := b.session.BeginCall(); !allowed {
		return err
	}
	return b.session.FinishCall(transcript.Result{Output: cmp.Or(found.Text, "[no passage matches]"), Passages: found.Passages}, 0)
}

// openingDocs is the text of the passages that go with the ticket's prompt.
func openingDocs(job Job) string {
	handout := job.Config.Journal.Transcript().Docs
	if handout == nil || job.Arm.Docs.Deliver == experiments.OnRule {
		return ""
	}
	return handout.Text
}
