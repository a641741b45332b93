package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
)

const (
	defaultPatience     = 30 * time.Minute
	maxIsolatedFailures = 4 // while the server answers other requests
	maxEmpty            = 4
	maxUnmetered        = 2
)

// attempts tracks the requests for one turn.
type attempts struct {
	failingSince     time.Time     // the first failure
	queued           time.Duration // time spent queueing since then, which does not count against the patience
	isolated         int           // failures while the server answered other requests
	empty, unmetered int           // replies with no content, and with no usage
}

// obtainTurn sends requests until the journal has a new turn or an outcome.
func (s *Session) obtainTurn(ctx context.Context) error {
	var tried attempts
	for turns := len(s.transcript.Turns); len(s.transcript.Turns) == turns && s.transcript.Outcome == ""; {
		if err := s.endpoint.awaitServer(ctx, &tried, s.config.Meter.Waiting); err != nil {
			return err
		}
		if err := s.queueAttempt(ctx, &tried); err != nil {
			return err
		}
	}
	return nil
}

// queueAttempt makes an attempt once the concurrency limit allows. The wait counts against no time limit.
func (s *Session) queueAttempt(ctx context.Context, tried *attempts) error {
	queued := time.Now()
	release, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if !tried.failingSince.IsZero() {
		tried.queued += time.Since(queued)
	}
	if until, _ := s.endpoint.server.pausedUntil(); time.Now().Before(until) {
		return nil // a request ahead of this one failed, so back off first
	}
	if err := s.config.Meter.Admit(); err != nil {
		return err
	}
	return s.attempt(ctx, tried)
}

// awaitServer waits until the server's back-off is over, whichever session caused it.
func (e *endpoint) awaitServer(ctx context.Context, tried *attempts, waiting func(cause string)) error {
	until, cause := e.server.pausedUntil()
	if !time.Now().Before(until) {
		return ctx.Err()
	}
	tried.markFailing()
	defer waiting("")
	patience := cmp.Or(e.model.Patience, defaultPatience)
	for ; time.Now().Before(until); until, cause = e.server.pausedUntil() {
		if until.Sub(tried.failingSince)-tried.queued > patience {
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

func (tried *attempts) markFailing() {
	if tried.failingSince.IsZero() {
		tried.failingSince = time.Now()
	}
}

// attempt sends one request and journals its result.
func (s *Session) attempt(ctx context.Context, tried *attempts) error {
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
		return s.accept(answer, took, tried)
	case ctx.Err() != nil:
		if err := s.config.Journal.Lost("interrupted"); err != nil {
			return err
		}
		return ctx.Err()
	case failed.unparsed:
		return s.correctUnparsed(failed.cause, took, tried)
	case failed.outcome == transcript.TimeLimit:
		return s.config.Journal.End(transcript.TimeLimit, took)
	}
	if err := s.journalFailure(failed); err != nil {
		return err
	}
	return s.afterFailure(failed, tried)
}

func (s *Session) journalFailure(failed *failure) error {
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

// firstRequest reports whether the request is the first of the ticket's main conversation.
func (s *Session) firstRequest() bool {
	_, relayed := s.endpoint.source.(*relay)
	return len(s.transcript.Turns) == 0 && (s.config.OutsideAgent || !relayed)
}

// afterFailure prepares a retry, unless a retry cannot fix the failure.
func (s *Session) afterFailure(failed *failure, tried *attempts) error {
	switch {
	case s.endpoint.adapt(failed):
		return nil
	case failed.outcome == transcript.ContextLimit && s.firstRequest():
		return fatalf("%s; not even a ticket's first request fits, so lower max_tokens, shorten the prompt, or give the server a larger context", failed.cause)
	case failed.outcome == transcript.ContextLimit:
		return s.trimOrEnd()
	case failed.outcome != "":
		return s.config.Journal.End(failed.outcome, 0)
	case failed.fix != "":
		return failed.fatal()
	case !failed.transient && failed.refusedSetting && s.firstRequest() && !s.config.OutsideAgent:
		return fatalf("%s; correct the model's settings", failed.cause)
	case !failed.transient:
		return errors.New(failed.cause)
	}
	s.gateway.log.Debug("model request failed; backing off", zap.String("cause", failed.cause))
	return s.endpoint.backOff(failed, tried)
}

// backOff pauses all requests to the server after a transient failure. It gives up if only this request keeps failing.
func (e *endpoint) backOff(failed *failure, tried *attempts) error {
	tried.markFailing()
	// Under a rate limit some other requests always succeed, which says nothing about this one.
	if !failed.throttled && e.server.answeredSince(tried.failingSince) {
		tried.isolated++
		if tried.isolated >= maxIsolatedFailures {
			return fmt.Errorf("the model server answers other requests, but keeps failing this one: %s", failed.cause)
		}
	}
	e.server.pause(failed.cause, failed.retryAfter)
	return nil
}

func (s *Session) accept(answer protocol.Reply, took time.Duration, tried *attempts) error {
	answer.Cost = costOf(s.config.Model, answer.Charge)
	if answer.Cost == nil && answer.Usage != nil && s.config.Model.Price != nil && s.needsCost() {
		const cause = "the model's server used its prompt cache, which has no price"
		return cmp.Or(s.discard(cause, answer.Charge), fatalf("%s, so a dollar budget cannot be kept; "+
			"give the model a whole price, with cache_read, cache_write and cache_write_1h in each tier", cause))
	}
	if answer.Cost == nil && s.needsCost() || answer.Usage == nil && s.evaluator.Uses(rules.OnTokens...) {
		return s.refuseUnmetered(tried)
	}
	// llama.cpp sometimes says "stop" of a reply that ran into the cap.
	if limit := s.config.Model.MaxTokens; limit > 0 && answer.Usage != nil && answer.Usage.Output >= limit {
		answer.Cut = true
	}
	turn := s.reviewer.review(answer)
	var err error
	if isEmpty(turn) {
		tried.empty++
		err = s.config.Journal.Empty(turn.Charge, took)
	} else {
		turn.Delivered = append(s.delivered(), s.docsDelivered()...)
		err = s.config.Journal.Reply(turn, took)
	}
	s.config.Meter.Spend(*cmp.Or(turn.Cost, new(0.0)))
	if err != nil || !isEmpty(turn) {
		return err
	}
	if tried.empty >= maxEmpty {
		return s.config.Journal.End(transcript.FormatError, 0)
	}
	return s.endIfOver()
}

// refuseUnmetered drops a reply that has no usage, when a budget or a rule needs it.
func (s *Session) refuseUnmetered(tried *attempts) error {
	const cause = "the model server reported no token usage"
	if err := s.config.Journal.Lost(cause); err != nil {
		return err
	}
	tried.unmetered++
	if tried.unmetered >= maxUnmetered {
		return fatalf("%s, so a dollar budget cannot be kept, nor a rule on cost or tokens; "+
			"turn on usage reports in the server, or remove the budget or rule", cause)
	}
	return nil
}

// costOf prices a reply, or returns nil if that cannot be done. Only OpenRouter's own figure is known to be in dollars.
func costOf(model experiments.Model, charge transcript.Charge) *float64 {
	switch price := model.Price; {
	case model.Provider == experiments.OpenRouter && charge.Cost != nil:
		return charge.Cost
	case price == nil:
		return nil
	case price.Free():
		return new(0.0)
	case charge.Usage == nil:
		return nil
	}
	return model.Price.During(time.Now()).Of(*charge.Usage)
}

const unparsedCorrection = "The server could not parse your tool call, so it was not run. " +
	"Check its syntax and call again, with less text if it was long."

// correctUnparsed turns a reply that the server could not parse into a correction, since a plain retry tends to
// fail in the same way. Such an error has no usage, so the request is journaled as lost and the turn is free. An
// outside agent is never corrected, so for it this counts as an empty reply.
func (s *Session) correctUnparsed(cause string, took time.Duration, tried *attempts) error {
	if err := s.config.Journal.Lost(cause); err != nil {
		return err
	}
	return s.accept(protocol.Reply{Turn: transcript.Turn{
		Correction: unparsedCorrection, Fault: transcript.UnparsedCall,
		Charge: transcript.Charge{Usage: &transcript.Usage{}, Cost: new(0.0)},
	}}, took, tried)
}
