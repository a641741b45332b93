package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// conversation is the ticket's main conversation with the outside agent.
type conversation struct {
	*gateway.Session
	config     gateway.Config
	transcript *transcript.Transcript
	agent      Agent
	clock      *stopwatch
	splices    splices

	lastAsked uint64 // the digest of the latest request that got a reply
	lastReply response
	complaint error // why the latest request was rejected, if it was
}

func (c *conversation) begin() error {
	if len(c.transcript.Turns) > 0 {
		return errors.New("an outside agent cannot go on from the middle of a ticket; rewind its journal")
	}
	return c.config.Journal.Start(protocol.ValidText(c.agent.System), protocol.ValidText(c.agent.Prompt))
}

// refused records that a request was rejected before any model saw it. The agent may still send a valid one.
func (c *conversation) refused(complaint error) error {
	c.complaint = complaint
	return nil
}

// answer takes the results in a request, and gets the agent its next reply.
func (c *conversation) answer(ctx context.Context, request *wire.Request) (response, error) {
	if c.lastReply.body != "" && request.Digest == c.lastAsked && !c.lastReply.sent.Load() {
		return c.lastReply, nil // the agent gave up waiting for it
	}
	if err := c.takeResults(request); err != nil {
		return response{}, err
	}
	c.clock.pause(1) // the journal times the model, without its retries
	defer func() {
		c.clock.set(c.transcript.Elapsed())
		c.clock.pause(-1)
	}()
	answer, err := c.converse(ctx, request)
	c.lastAsked, c.lastReply, c.complaint = request.Digest, answer, nil
	if answer.complaint != "" {
		c.complaint = errors.New(answer.complaint)
	}
	return answer, err
}

// converse asks the model until it gives a reply that the agent may see, or the ticket ends.
func (c *conversation) converse(ctx context.Context, request *wire.Request) (response, error) {
	c.splices.follow(request)
	for hidden := false; ; hidden = true {
		if err := c.CloseTurn(); err != nil || c.transcript.Outcome != "" {
			return response{}, err
		}
		if err := c.splices.add(c.transcript.Turns, hidden, c.config.Model); err != nil {
			return response{}, err
		}
		reply, complaint, err := c.Relay(ctx, gateway.Relay{
			Request: request, WebTools: c.agent.AllowWebTools,
			Insert: c.splices.insertions(), Latest: c.splices.latest, Restated: c.splices.restated,
		})
		if err != nil || reply == "" {
			return response{complaint: complaint}, err
		}
		c.splices.restated = nil
		if held, err := c.Withhold(); err != nil {
			return response{}, err
		} else if !held {
			return response{body: reply, sent: new(atomic.Bool)}, nil
		}
	}
}

// calls lists the last turn's calls, if the agent has not yet sent their results.
func (c *conversation) calls() []transcript.Call {
	if c.transcript.Pending() == nil {
		return nil
	}
	return c.transcript.Turns[len(c.transcript.Turns)-1].Calls
}

func (c *conversation) waiting() []string {
	return lists.Map(c.calls(), func(call transcript.Call) string { return call.ID })
}

// takeResults journals the results that the request holds for the pending calls, and the time since
// the last reply. With a nil request, the results are marked as unreported.
func (c *conversation) takeResults(request *wire.Request) error {
	c.clock.pause(1) // looking for edits does not count as the agent's time
	defer c.clock.pause(-1)
	calls := c.calls()
	if len(calls) == 0 && len(c.transcript.Turns) > 0 {
		return c.config.Journal.AddTime(c.unrecorded())
	}
	changed, err := c.agent.Changes()
	if err != nil {
		return err
	}
	if len(calls) == 0 {
		return c.config.Journal.AddTime(c.unrecorded()) // what the program wrote as it started is no edit
	}
	for i, edited := range attribute(calls, changed) {
		result := resultIn(request, calls[i])
		result.Changed = edited
		if err := errors.Join(c.config.Journal.BeginCall(), c.FinishCall(result, c.unrecorded())); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) unrecorded() time.Duration {
	return max(c.clock.read()-c.transcript.Elapsed(), 0)
}

func resultIn(request *wire.Request, call transcript.Call) transcript.Result {
	if request != nil {
		if told, found := request.Result(call.ID); found {
			return transcript.Result{Output: told.Text(), ExitCode: told.ExitCode(transcript.Kind(call.Tool) == "bash")}
		}
	}
	return transcript.Result{ExitCode: -1, Unreported: true}
}

// attribute assigns changed files to calls that ran together. Each file goes to the last
// writing call that names it, or else to the last writing call.
func attribute(calls []transcript.Call, changed []string) [][]string {
	var writers []int
	for i, call := range slices.Backward(calls) {
		if !slices.Contains([]string{"read", "grep", "glob", "ls", "todowrite"}, transcript.Kind(call.Tool)) {
			writers = append(writers, i)
		}
	}
	edited := make([][]string, len(calls))
	if len(writers) == 0 {
		return edited // a process in the background made them
	}
	for _, file := range changed {
		naming := slices.IndexFunc(writers, func(i int) bool { return strings.Contains(calls[i].Arguments, file) })
		owner := writers[max(naming, 0)]
		edited[owner] = append(edited[owner], file)
	}
	return edited
}

// finish ends the ticket, with no further request to come.
func (c *conversation) finish(outcome transcript.Outcome) error {
	if c.complaint != nil {
		return fmt.Errorf("the agent's last request was turned away: %w", c.complaint)
	}
	if err := c.takeResults(nil); err != nil {
		return err
	}
	if c.OutOfTime() {
		outcome = transcript.TimeLimit
	}
	return c.config.Journal.End(outcome, 0)
}
