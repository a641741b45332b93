package wire

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
)

// Purpose is what a request outside the main conversation is for.
type Purpose string

// The purposes.
const (
	SubAgent   Purpose = "sub-agent"
	Compaction Purpose = "compaction"
	Chore      Purpose = "chore" // housekeeping, such as making up a title
)

// Origin is what a request shows of the conversation that it belongs to.
type Origin struct {
	Purpose Purpose // "" unless the agent marks the request as a side one
	Thread  string  // the agent's id for the conversation, if it sends one
	System  string  // a digest of the system prompt
	Opening string  // a digest of all before the model's first reply
	Tools   bool
}

// Claude Code asks for a summary with the headers and tools of any other request.
var asksForSummary = regexp.MustCompile(`(?i)your task is to create a detailed summary of|CRITICAL: Respond with TEXT ONLY`)

// Origin reads the marks that the known agents leave.
func (r *Request) Origin() Origin {
	header := r.Header.Get
	claude, opencode := header("X-Claude-Code-Session-Id"), header("X-Opencode-Session-Id")
	origin := Origin{Thread: cmp.Or(header("X-Claude-Code-Agent-Id"), claude, opencode, header("Thread-Id")), Tools: len(r.Tools()) > 0}
	origin.System, origin.Opening = r.opening()
	switch kind := gjson.Get(header("X-Codex-Turn-Metadata"), "request_kind").Str; {
	case cmp.Or(header("X-Claude-Code-Agent-Id"), header("X-Opencode-Parent-Session-Id")) != "":
		origin.Purpose = SubAgent
	case kind == "compaction" || claude != "" && asksForSummary.MatchString(r.lastUserText()):
		origin.Purpose = Compaction
	case header("X-Openai-Subagent") != "":
		origin.Purpose = SubAgent
	case kind != "" && kind != "turn" || cmp.Or(claude, opencode) != "" && !origin.Tools:
		origin.Purpose = Chore
	}
	return origin
}

func (r *Request) opening() (system, whole string) {
	system = r.Protocol.System(r.Settings)
	for _, it := range r.Items {
		if byModel(it) {
			break
		}
		if it.Role == protocol.System {
			system += it.Text()
		} else if whole == "" {
			whole = it.Text()
		}
	}
	return digest(system), digest(system + whole)
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// lastUserText is the user's last message, without tool results. It is empty until the model has replied.
func (r *Request) lastUserText() string {
	if slices.ContainsFunc(r.Items, byModel) {
		for _, it := range slices.Backward(r.Items) {
			if it.Role == protocol.User {
				return it.Text()
			}
		}
	}
	return ""
}
