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

// Parting ends a session where the rules of some of the journal's followers would
// act differently. Nothing has acted yet: note the fork, and open a new session.
type Parting struct{ Arms []string }

func (p *Parting) Error() string { return "a fork is due for " + strings.Join(p.Arms, ", ") }

// judge says which rules fire now, if every follower agrees.
func (s *Session) judge() ([]transcript.Firing, error) {
	fired, err := s.referee.Judge(s.transcript)
	if err != nil {
		return nil, err
	}
	if arms := s.followers.Dissenters(s.transcript, fired); len(arms) > 0 {
		return nil, &Parting{Arms: arms}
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

// wouldDeny reports whether any call of the last turn would be denied, before any has run.
func (s *Session) wouldDeny() (bool, error) {
	for ahead := range s.transcript.Ahead() {
		if fired, err := s.referee.Judge(ahead); err != nil || len(fired) > 0 || !ahead.Allows(ahead.Pending().Tool) {
			return err == nil, err
		}
	}
	return false, nil
}

// denyAll answers every call of the last turn, for an agent that can only be given all of a reply or none.
func (s *Session) denyAll() error {
	for s.transcript.Pending() != nil {
		denied, err := s.deny()
		if err == nil && !denied {
			const reason = "another call in the same reply was denied. Make this one again if you still need it."
			err = s.config.Journal.Deny(transcript.Result{Output: notRun + reason, ExitCode: deniedExitCode}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// offered is the tools that rules have left to the model.
func (s *Session) offered() []Tool {
	return slices.DeleteFunc(slices.Clone(s.tools), func(tool Tool) bool { return !s.transcript.Allows(tool.Name) })
}

// Change is a text that an arm means the model to get at the outset.
type Change struct {
	Name string // as in Transcript.Delivered
	Text string
	Tool string // in place of a text, a tool that must be on offer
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
