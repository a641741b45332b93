package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// mainThread is the ticket's own conversation with an outside agent.
type mainThread struct {
	*Session
	outside Outside
	clock   *stopwatch
	splices splices

	lastAsked uint64 // the digest of the latest request that got a reply
	lastReply response
	complaint error // why its latest request was turned away, if it was
}

func (m *mainThread) begin() error {
	if len(m.transcript.Turns) > 0 {
		return errors.New("an outside agent cannot go on from the middle of a ticket; rewind its journal")
	}
	return m.config.Journal.Start(protocol.ValidText(m.outside.System), protocol.ValidText(m.outside.Prompt))
}

// refused notes a request that no model saw. The agent may yet mend it.
func (m *mainThread) refused(complaint error) error {
	m.complaint = complaint
	return nil
}

// answer takes the results in a request, and gets the agent its next reply.
func (m *mainThread) answer(ctx context.Context, request *wire.Request) (response, error) {
	if m.lastReply.body != "" && request.Digest == m.lastAsked && !m.lastReply.sent.Load() {
		return m.lastReply, nil // the agent gave up waiting for it
	}
	if err := m.takeResults(request); err != nil {
		return response{}, err
	}
	m.clock.pause(1) // the journal times the model, without its retries
	defer func() {
		m.clock.set(m.transcript.Elapsed())
		m.clock.pause(-1)
	}()
	answer, err := m.converse(ctx, request)
	m.lastAsked, m.lastReply, m.complaint = request.Digest, answer, nil
	if answer.complaint != "" {
		m.complaint = errors.New(answer.complaint)
	}
	return answer, err
}

// converse asks the model until it gives a reply that the agent may see, or the ticket ends.
func (m *mainThread) converse(ctx context.Context, request *wire.Request) (response, error) {
	m.splices.follow(request)
	for hidden := false; ; hidden = true {
		if err := m.closeTurn(); err != nil || m.transcript.Outcome != "" {
			return response{}, err
		}
		if err := m.splices.add(m.transcript.Turns, hidden, m.config.Model); err != nil {
			return response{}, err
		}
		answer, err := m.relay(ctx, &relay{asked: request, splices: &m.splices, webTools: m.outside.AllowWebTools})
		if err != nil || answer.body == "" {
			return answer, err
		}
		m.splices.restated = nil
		if held, err := m.hold(); err != nil {
			return response{}, err
		} else if !held {
			return answer, nil
		}
	}
}

// hold reports whether the latest reply must be kept from the agent. If so, the ticket is over or its calls have their results.
func (m *mainThread) hold() (bool, error) {
	switch {
	case m.outOfTime():
		return true, nil
	case m.transcript.Pending() == nil:
		err := m.applyRules()
		turn := m.transcript.Turns[len(m.transcript.Turns)-1]
		return turn.Refused || turn.Took(transcript.Stop) || turn.Answer() != "", err
	}
	if denied, err := m.wouldDeny(); !denied {
		return false, err
	}
	return true, m.denyAll()
}

// calls are those that the agent has been given and has yet to answer.
func (m *mainThread) calls() []transcript.Call {
	if m.transcript.Pending() == nil {
		return nil
	}
	return m.transcript.Turns[len(m.transcript.Turns)-1].Calls
}

func (m *mainThread) waiting() []string {
	var ids []string
	for _, call := range m.calls() {
		ids = append(ids, call.ID)
	}
	return ids
}

// takeResults journals what the request says of the waiting calls, and the time
// since the last reply. A nil request says nothing.
func (m *mainThread) takeResults(request *wire.Request) error {
	m.clock.pause(1) // looking for edits is the harness's time
	defer m.clock.pause(-1)
	calls := m.calls()
	if len(calls) == 0 && len(m.transcript.Turns) > 0 {
		return m.config.Journal.Pass(m.unrecorded())
	}
	changed, err := m.outside.Changes()
	if err != nil {
		return err
	}
	if len(calls) == 0 {
		return m.config.Journal.Pass(m.unrecorded()) // what the program wrote as it started is no edit
	}
	for i, edited := range attribute(calls, changed) {
		result := resultIn(request, calls[i])
		result.Changed = edited
		if err := errors.Join(m.config.Journal.BeginCall(), m.FinishCall(result, m.unrecorded())); err != nil {
			return err
		}
	}
	return nil
}

func (m *mainThread) unrecorded() time.Duration { return max(m.clock.read()-m.transcript.Elapsed(), 0) }

func resultIn(request *wire.Request, call transcript.Call) transcript.Result {
	if request != nil {
		if told, found := request.Result(call.ID); found {
			return transcript.Result{Output: told.Text(), ExitCode: told.ExitCode(transcript.Kind(call.Tool) == "bash")}
		}
	}
	return transcript.Result{ExitCode: -1, Unreported: true}
}

// attribute shares changed files among calls that ran together. Each goes to the
// last call that may write and names it, or else to the last that may write.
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
func (m *mainThread) finish(outcome transcript.Outcome) error {
	if m.complaint != nil {
		return fmt.Errorf("the agent's last request was turned away: %w", m.complaint)
	}
	if err := m.takeResults(nil); err != nil {
		return err
	}
	if m.outOfTime() {
		outcome = transcript.TimeLimit
	}
	return m.config.Journal.End(outcome, 0)
}
