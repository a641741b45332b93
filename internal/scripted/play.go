package scripted

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Conversation is what a script can see of a request.
type Conversation struct {
	CacheKey       string
	System, Ticket string
	Later          []Message // from the user, after the first turn
	Turns          int
	Tools          []string
}

// Message is a user's message, and how many turns came before it.
type Message struct {
	Text  string
	Turns int
}

// Reply is a script's turn, and the wait before it.
type Reply struct {
	Text  *string
	Call  *Call
	Delay time.Duration
}

// Call is a tool call.
type Call struct {
	Tool      string `yaml:"tool" doc:"The tool's name"`
	Arguments string `yaml:"arguments" doc:"Sent as written, even if broken"`
}

const plainAnswer = "A scripted conversation."

// Reply answers a conversation.
func (s *Script) Reply(c Conversation) Reply {
	next, delay := s.next(c)
	call := next.callFor(c.Tools)
	if call != nil && len(c.Tools) == 0 { // a side request, such as for a title
		return Reply{Text: new(plainAnswer)}
	}
	return Reply{Text: next.Say, Call: call, Delay: delay}
}

// next chooses the step that answers the conversation, and the wait before it.
func (s *Script) next(c Conversation) (step, time.Duration) {
	for _, message := range slices.Backward(c.Later) {
		if b := s.choose(c, func(wanted texts) bool { return len(wanted) > 0 && wanted.foundIn(message.Text) }); b != nil {
			return b.step(c.Turns - message.Turns), b.Delay
		}
	}
	if b := s.choose(c, func(wanted texts) bool { return len(wanted) == 0 }); b != nil {
		return b.step(c.Turns), b.Delay
	}
	return step{Say: new("No behaviour in my script matches this ticket.")}, 0
}

func (s *Script) choose(c Conversation, messageFits func(texts) bool) *behaviour {
	for i := range s.behaviours {
		b := &s.behaviours[i]
		if messageFits(b.When.Message) && b.When.System.foundIn(c.System) && b.When.Ticket.foundIn(c.Ticket) &&
			(b.Chance == nil || draw(c.CacheKey, i) < *b.Chance) {
			return b
		}
	}
	return nil
}

func (t texts) foundIn(text string) bool {
	return !slices.ContainsFunc(t, func(wanted string) bool { return !strings.Contains(text, wanted) })
}

// draw is uniform in [0, 1), and fixed by its arguments.
func draw(cacheKey string, behaviour int) float64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", behaviour, cacheKey))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
}

// step returns what the behaviour does on its nth turn, counted from 0.
func (b *behaviour) step(n int) step {
	round := 0
	for _, s := range b.Steps {
		round += s.Repeat.times()
	}
	if n/round < b.Repeat.times() {
		n %= round
		for _, s := range b.Steps {
			if n -= s.Repeat.times(); n < 0 {
				return s
			}
		}
	}
	return step{Say: new("Done.")}
}

// callFor is the step's call in the terms of the tools on offer, or nil.
func (s step) callFor(tools []string) *Call {
	calls := s.calls()
	switch {
	case len(calls) == 0:
		return nil
	case s.Bash == nil || slices.Contains(tools, "bash"):
		return &calls[0]
	case slices.Contains(tools, "Bash"):
		return &Call{"Bash", calls[0].Arguments}
	case slices.Contains(tools, "exec_command"):
		return &Call{"exec_command", rawjson.Encode(map[string]string{"cmd": *s.Bash})}
	case slices.Contains(tools, "shell_command"):
		return &Call{"shell_command", calls[0].Arguments}
	case slices.Contains(tools, "exec"): // Codex's tool that takes JavaScript
		return &Call{"exec", "text(await tools.exec_command({cmd: " + rawjson.Encode(*s.Bash) + "}));"}
	}
	return &calls[0]
}

func (s step) calls() []Call {
	var calls []Call
	if s.Bash != nil {
		calls = append(calls, Call{"bash", rawjson.Encode(map[string]string{"command": *s.Bash})})
	}
	if s.Read != nil {
		calls = append(calls, Call{"read", rawjson.Encode(map[string]string{"path": *s.Read})})
	}
	if s.Write != nil {
		calls = append(calls, Call{"write", rawjson.Encode(s.Write)})
	}
	if s.Edit != nil {
		calls = append(calls, Call{"edit", rawjson.Encode(s.Edit)})
	}
	if s.Call != nil {
		calls = append(calls, *s.Call)
	}
	return calls
}
