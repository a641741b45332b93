package gateway

import (
	"context"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/ruleeval"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// Config describes one ticket's conversation.
type Config struct {
	Model        experiments.Model
	Journal      *transcript.Journal
	Ticket       int // its number, from 1
	Rules        []rules.Rule
	Changes      []Change // looked for in the first request
	DocsRule     string   // the rule whose message carries the ticket's passages
	Budget       tasks.Budget
	SpentBefore  float64 // dollars, on this trial's earlier tickets
	Conversation string  // opaque and stable across resume: the prompt cache key
	Meter        Meter
	Metered      bool        // the Meter enforces a dollar budget, so every reply needs a known cost
	RequestLock  RequestLock // if set, the ticket's conversations send one request at a time
	Trim         bool        // when the context is full, drop old history instead of ending the ticket

	// OutsideAgent marks an outside agent's main conversation. A reply without calls does not
	// end it, since only the agent knows when it has finished.
	OutsideAgent bool
}

// Meter links a session to its experiment. It is called on the session's goroutine.
type Meter interface {
	// Admit is asked before every request and retry. Its error is returned as
	// is, and leaves the ticket resumable.
	Admit() error
	// Spend is told the known cost of each reply, once it is journaled or that has failed.
	Spend(dollars float64)
	// Waiting is told why the session is backing off, and "" when that is over.
	Waiting(cause string)
}

// Session is one ticket's conversation with a model. After Start, alternate
// Ask with BeginCall and FinishCall for each pending call, until the transcript
// has an outcome. After an error or a rewind, open a new session.
type Session struct {
	gateway      *Gateway
	config       Config
	transcript   *transcript.Transcript
	endpoint     *endpoint
	conversation protocol.Conversation // the built-in agent's
	context      contextWatch
	reviewer     interface {
		review(protocol.Reply) transcript.Turn
	}
	evaluator *ruleeval.Evaluator
	followers ruleeval.Followers
	tools     []Tool
	encoded   int // turns that the conversation holds
}

// Open begins or resumes the conversation in config.Journal.
func (g *Gateway) Open(config Config) (*Session, error) {
	endpoint, err := g.endpoint(config.Model)
	if err != nil {
		return nil, err
	}
	s := &Session{gateway: g, config: config, transcript: config.Journal.Transcript(), endpoint: endpoint}
	if s.evaluator, err = ruleeval.New(config.Rules, config.Ticket, config.Budget); err != nil {
		return nil, fatalf("%v", err)
	}
	if s.followers, err = ruleeval.NewFollowers(s.transcript.Followers(), config.Ticket, config.Budget); err != nil {
		return nil, fatalf("%v", err)
	}
	if s.needsCost() && !config.Model.CostKnown() {
		return nil, fatalf("a dollar budget, or a rule on cost, needs the model's price: %s", config.Model.PriceFix())
	}
	return s, nil
}

// Start sets the tools, and the prompts unless the journal already has them.
func (s *Session) Start(system, prompt string, tools []Tool) error {
	if !s.transcript.Started() {
		if err := s.config.Journal.Start(storable(system), storable(prompt)); err != nil {
			return err
		}
	}
	s.tools = tools
	s.conversation, s.reviewer = s.endpoint.startConversation(tools, s.transcript.Turns)
	return s.conversation.Start(s.transcript.System, s.transcript.Prompt, s.config.Conversation)
}

// Ask adds a turn to the journal, or an outcome, or both. No call may be pending.
func (s *Session) Ask(ctx context.Context) error {
	if err := s.CloseTurn(); err != nil || s.transcript.Outcome != "" {
		return err
	}
	if err := s.encodeHistory(); err != nil {
		return err
	}
	if err := s.obtainTurn(ctx); err != nil || s.transcript.Outcome != "" || s.transcript.Pending() != nil {
		return err
	}
	return s.CloseTurn()
}

// CloseTurn applies the rules to a turn that has all its results, and ends the ticket if it is over.
// Repeating it changes nothing.
func (s *Session) CloseTurn() error {
	if err := s.applyRules(); err != nil {
		return err
	}
	return s.endIfOver()
}

func (s *Session) endIfOver() error {
	if outcome := s.outcome(); outcome != "" {
		return s.config.Journal.End(outcome, 0)
	}
	return nil
}

// BeginCall reports whether the pending call may run. If not, it has been
// denied and has its result, or the ticket has ended.
func (s *Session) BeginCall() (bool, error) {
	if s.OutOfTime() {
		return false, s.config.Journal.End(transcript.TimeLimit, 0)
	}
	if denied, err := s.deny(); denied || err != nil {
		return false, err
	}
	err := s.config.Journal.BeginCall()
	return err == nil, err
}

// FinishCall stores the result of the pending call.
func (s *Session) FinishCall(result transcript.Result, took time.Duration) error {
	result.Output = storable(result.Output)
	return s.config.Journal.FinishCall(result, took)
}

// Within shortens a timeout, where 0 means none, to the time that the ticket has left.
func (s *Session) Within(timeout time.Duration) time.Duration {
	if s.config.Budget.TicketTime == 0 {
		return timeout
	}
	left := max(s.config.Budget.TicketTime-s.transcript.Elapsed(), 1)
	if timeout == 0 {
		return left
	}
	return min(timeout, left)
}

// outcome returns the outcome that ends the ticket now, or "" if it may go on.
func (s *Session) outcome() transcript.Outcome {
	turns, budget := s.transcript.Turns, s.config.Budget
	var last transcript.Turn
	if len(turns) > 0 {
		last = turns[len(turns)-1]
	}
	switch {
	case s.OutOfTime():
		return transcript.TimeLimit
	case last.Refused:
		return transcript.Refused
	case last.Took(transcript.Stop):
		return transcript.Stopped
	case !s.config.OutsideAgent && len(turns) > 0 && last.Finishing() && last.Answer() == "":
		return transcript.Finished
	case keepsFaulting(turns):
		return transcript.FormatError
	case budget.TicketTurns > 0 && len(turns) >= budget.TicketTurns:
		return transcript.TurnLimit
	case budget.TrialCost > 0 && s.config.SpentBefore+s.transcript.Spent() >= budget.TrialCost:
		return transcript.CostLimit
	}
	return ""
}

// OutOfTime reports whether the ticket has used up its time.
func (s *Session) OutOfTime() bool {
	return s.config.Budget.TicketTime > 0 && s.transcript.Elapsed() >= s.config.Budget.TicketTime
}

func (s *Session) needsCost() bool {
	return s.config.Metered || s.config.Budget.TrialCost > 0 || s.evaluator.Uses(rules.OnCost...)
}

// storable masks secrets and makes the text valid UTF-8, for the journal and the model.
func storable(text string) string { return protocol.ValidText(secrets.MaskText(text)) }
