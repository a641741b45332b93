package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
)

const (
	defaultPatience = 30 * time.Minute
	maxLoneFailures = 4 // while the server answers other requests
	maxEmpty        = 4
	maxUnmetered    = 2
)

// tries is the record of the attempts at one turn.
type tries struct {
	troubleSince           time.Time
	queued                 time.Duration // since then
	lone, empty, unmetered int
}

// obtainTurn sends requests until the journal has a new turn or an outcome.
func (s *Session) obtainTurn(ctx context.Context) error {
	var t tries
	for turns := len(s.transcript.Turns); len(s.transcript.Turns) == turns && s.transcript.Outcome == ""; {
		if err := s.endpoint.awaitServer(ctx, &t, s.config.Meter.Waiting); err != nil {
			return err
		}
		if err := s.queueAttempt(ctx, &t); err != nil {
			return err
		}
	}
	return nil
}

// queueAttempt makes an attempt once the server has room. No clock runs meanwhile.
func (s *Session) queueAttempt(ctx context.Context, t *tries) error {
	queued := time.Now()
	leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if !t.troubleSince.IsZero() {
		t.queued += time.Since(queued)
	}
	if until, _ := s.endpoint.server.heldUntil(); time.Now().Before(until) {
		return nil // a request ahead of this one met trouble
	}
	if err := s.config.Meter.Admit(); err != nil {
		return err
	}
	return s.attempt(ctx, t)
}

// awaitServer sits out the server's back-off, whichever session caused it.
func (e *endpoint) awaitServer(ctx context.Context, t *tries, waiting func(cause string)) error {
	until, cause := e.server.heldUntil()
	if !time.Now().Before(until) {
		return ctx.Err()
	}
	t.noteTrouble()
	defer waiting("")
	patience := cmp.Or(e.model.Patience, defaultPatience)
	for ; time.Now().Before(until); until, cause = e.server.heldUntil() {
		if until.Sub(t.troubleSince)-t.queued > patience {
			return fmt.Errorf("the model server's trouble outlasts the patience of %s: %s", patience, cause)
		}
		waiting(cause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(until)):
		}
	}
	return ctx.Err()
}

func (t *tries) noteTrouble() {
	if t.troubleSince.IsZero() {
		t.troubleSince = time.Now()
	}
}

// attempt sends one request and journals what came of it.
func (s *Session) attempt(ctx context.Context, t *tries) error {
	if err := s.config.Journal.Request(); err != nil {
		return err
	}
	sent, began := time.Now(), awake.Now()
	answer, failed := s.endpoint.exchange(ctx, s.Within(0), s.gateway.stall, nil)
	took := awake.Since(began)
	var err error
	if failed == nil {
		s.endpoint.server.answered(sent)
		failed, err = s.checkContext(ctx, answer)
	} else if failed.endedEarly && s.endpoint.local().HidesErrors {
		failed, err = s.findHiddenError(ctx, failed)
	}
	switch {
	case err != nil:
		return err
	case failed == nil:
		return s.accept(answer, took, t)
	case ctx.Err() != nil:
		if err := s.config.Journal.Lost("interrupted"); err != nil {
			return err
		}
		return ctx.Err()
	case failed.unparsed:
		return s.correctUnparsed(failed.cause, took, t)
	case failed.outcome == transcript.TimeLimit:
		return s.config.Journal.End(transcript.TimeLimit, took)
	}
	if err := s.noteFailure(failed); err != nil {
		return err
	}
	return s.afterFailure(failed, t)
}

func (s *Session) noteFailure(failed *failure) error {
	switch {
	case failed.charge != transcript.Charge{}:
		return s.discard(failed.cause, failed.charge)
	case failed.mayBePaid:
		return s.config.Journal.Lost(failed.cause)
	}
	return s.config.Journal.Rejected(failed.cause)
}

// discard charges the experiment, and not the trial, for a reply that cannot be used.
func (s *Session) discard(cause string, charge transcript.Charge) error {
	charge.Cost = costOf(s.config.Model, charge)
	s.config.Meter.Spend(*cmp.Or(charge.Cost, new(0.0)))
	return s.config.Journal.Unusable(cause, charge)
}

// opening reports whether the request is the first of the ticket's own conversation.
func (s *Session) opening() bool {
	_, relayed := s.endpoint.source.(*relay)
	return len(s.transcript.Turns) == 0 && (s.outside || !relayed)
}

// afterFailure prepares another try, unless the failure is one that a retry cannot mend.
func (s *Session) afterFailure(failed *failure, t *tries) error {
	switch {
	case s.endpoint.adapt(failed):
		return nil
	case failed.outcome == transcript.ContextLimit && s.opening():
		return fatalf("%s; not even a ticket's first request fits, so lower max_tokens, shorten the prompt, or give the server a larger context", failed.cause)
	case failed.outcome == transcript.ContextLimit:
		return s.makeRoom()
	case failed.outcome != "":
		return s.config.Journal.End(failed.outcome, 0)
	case failed.fix != "":
		return failed.fatal()
	case !failed.transient && failed.refusedSetting && s.opening() && !s.outside:
		return fatalf("%s; correct the model's settings", failed.cause)
	case !failed.transient:
		return errors.New(failed.cause)
	}
	s.gateway.log.Debug("model request failed; backing off", zap.String("cause", failed.cause))
	return s.endpoint.backOff(failed, t)
}

// backOff holds the server after a transient failure, unless only this request keeps failing.
func (e *endpoint) backOff(failed *failure, t *tries) error {
	t.noteTrouble()
	// Under a rate limit others are bound to get through, which says nothing about this request.
	if !failed.throttled && e.server.answeredSince(t.troubleSince) {
		if t.lone++; t.lone >= maxLoneFailures {
			return fmt.Errorf("the model server answers other requests, but keeps failing this one: %s", failed.cause)
		}
	}
	e.server.hold(failed.cause, failed.retryAfter)
	return nil
}

func (s *Session) accept(answer protocol.Reply, took time.Duration, t *tries) error {
	answer.Cost = costOf(s.config.Model, answer.Charge)
	if answer.Cost == nil && answer.Usage != nil && s.config.Model.Price != nil && s.needsCost() {
		const cause = "the model's server used its prompt cache, which has no price"
		return cmp.Or(s.discard(cause, answer.Charge), fatalf("%s, so a dollar budget cannot be kept; "+
			"give the model a whole price, with cache_read, cache_write and cache_write_1h in each tier", cause))
	}
	if answer.Cost == nil && s.needsCost() || answer.Usage == nil && s.referee.Uses(rules.OnTokens...) {
		return s.refuseUnmetered(t)
	}
	// llama.cpp sometimes says "stop" of a reply that ran into the cap.
	if limit := s.config.Model.MaxTokens; limit > 0 && answer.Usage != nil && answer.Usage.Output >= limit {
		answer.Cut = true
	}
	turn := s.reviewer.review(answer)
	var err error
	if isEmpty(turn) {
		t.empty++
		err = s.config.Journal.Empty(turn.Charge, took)
	} else {
		turn.Delivered = append(s.delivered(), s.docsDelivered()...)
		err = s.config.Journal.Reply(turn, took)
	}
	s.config.Meter.Spend(*cmp.Or(turn.Cost, new(0.0)))
	if err != nil || !isEmpty(turn) {
		return err
	}
	if t.empty >= maxEmpty {
		return s.config.Journal.End(transcript.FormatError, 0)
	}
	if outcome := s.outcome(); outcome != "" {
		return s.config.Journal.End(outcome, 0)
	}
	return nil
}

// refuseUnmetered drops a reply that no budget or rule could account for.
func (s *Session) refuseUnmetered(t *tries) error {
	const cause = "the model server reported no token usage"
	if err := s.config.Journal.Lost(cause); err != nil {
		return err
	}
	if t.unmetered++; t.unmetered >= maxUnmetered {
		return fatalf("%s, so a dollar budget cannot be kept, nor a rule on cost or tokens; "+
			"turn on usage reports in the server, or remove the budget or rule", cause)
	}
	return nil
}
