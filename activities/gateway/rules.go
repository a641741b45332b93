package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// deniedExitCode is what a shell gives for a command that may not be run.
const deniedExitCode = 126

// ForkError ends a session when some of the arms that share its journal would fire different rules. No
// rule has acted yet, so the caller records the fork and opens a new session.
type ForkError struct{ Arms []string }

func (p *ForkError) Error() string { return "a fork is due for " + strings.Join(p.Arms, ", ") }

// judge returns the rules that fire now, or a *ForkError if an arm that shares the journal would differ.
func (s *Session) judge() ([]transcript.Firing, error) {
	fired, err := s.evaluator.Judge(s.transcript)
	if err != nil {
		return nil, err
	}
	if arms := s.followers.Diverging(s.transcript, fired); len(arms) > 0 {
		return nil, &ForkError{Arms: arms}
	}
	return fired, nil
}

// applyRules journals the rules that fire after the last turn.
func (s *Session) applyRules() error {
	fired, err := s.judge()
	if err != nil || len(fired) == 0 {
		return err
	}
	s.attachDocs(fired)
	return s.config.Journal.Fire(fired)
}

// deny answers the pending call itself if a rule forbids it or has taken its tool away.
func (s *Session) deny() (denied bool, err error) {
	fired, err := s.judge()
	var reason string
	switch tool := s.transcript.Pending().Tool; {
	case err != nil:
		return false, err
	case len(fired) > 0:
		reason = fired[0].Message
	case !s.transcript.Allows(tool):
		reason = fmt.Sprintf("%s is no longer available; the tools are %s.", tool, strings.Join(toolNames(s.offered()), ", "))
	default:
		return false, nil
	}
	return true, s.config.Journal.Deny(transcript.Result{Output: notRun + reason, ExitCode: deniedExitCode}, fired)
}

// offered lists the tools that no rule has taken away.
func (s *Session) offered() []Tool {
	return slices.DeleteFunc(slices.Clone(s.tools), func(tool Tool) bool { return !s.transcript.Allows(tool.Name) })
}

// Change is a text that an arm expects to be in the first request.
type Change struct {
	Name string // as in Transcript.Delivered
	Text string
	Tool string // set instead of Text for a tool that must be offered
}

// delivered names the changes that are new in the request just answered. It
// looks at the bytes that were sent, and only at those added since the turn before.
func (s *Session) delivered() []string {
	var names []string
	sent, turns := s.endpoint.source, s.transcript.Turns
	if len(turns) == 0 {
		for _, change := range s.config.Changes {
			offered := change.Tool != "" && (sent.OffersOnly(toolNames(s.tools)) || sent.Added(change.Tool+": "))
			if offered || change.Text != "" && sent.Added(protocol.ValidText(change.Text)) {
				names = append(names, change.Name)
			}
		}
		return names
	}
	for _, firing := range turns[len(turns)-1].Fired {
		if sent.Added(firing.Message) && (firing.Action != transcript.Narrow || sent.OffersOnly(firing.Tools)) {
			names = append(names, transcript.RuleChange(firing.Rule))
		}
	}
	return names
}

// attachDocs adds the ticket's passages to the first message of the rule that delivers them.
func (s *Session) attachDocs(fired []transcript.Firing) {
	for i, firing := range fired {
		if firing.Rule == s.config.DocsRule && s.docsText() != "" && s.transcript.History(firing.Rule).Times == 0 {
			fired[i].Message += "\n\n" + s.docsText()
		}
	}
}

func (s *Session) docsText() string {
	if s.transcript.Docs == nil {
		return ""
	}
	return s.transcript.Docs.Text
}

// docsDelivered returns the name of the docs change if the request just answered had new passages.
func (s *Session) docsDelivered() []string {
	sent, turns := s.endpoint.source, s.transcript.Turns
	found := func(call transcript.Call) bool {
		return call.Result != nil && len(call.Result.Passages) > 0 && sent.Added(call.Result.Output)
	}
	due := len(turns) == 0 || len(turns[len(turns)-1].Fired) > 0
	if due && s.docsText() != "" && sent.Added(s.docsText()) || len(turns) > 0 && slices.ContainsFunc(turns[len(turns)-1].Calls, found) {
		return []string{transcript.DocsChange}
	}
	return nil
}
