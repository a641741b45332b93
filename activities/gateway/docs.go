package gateway

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// attachDocs adds the passages that were set aside to the first message of the rule that delivers them.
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

// docsDelivered names the docs if passages are new in the request just answered.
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
