package scripted

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// next chooses the step that answers the conversation, and the wait before it.
func (s *Script) next(c conversation) (step, time.Duration) {
	for _, message := range slices.Backward(c.later) {
		if b := s.choose(c, func(wanted texts) bool { return len(wanted) > 0 && wanted.foundIn(message.text) }); b != nil {
			return b.step(c.turns - message.turns), b.Delay
		}
	}
	if b := s.choose(c, func(wanted texts) bool { return len(wanted) == 0 }); b != nil {
		return b.step(c.turns), b.Delay
	}
	return step{Say: new("No behaviour in my script matches this ticket.")}, 0
}

func (s *Script) choose(c conversation, messageFits func(texts) bool) *behaviour {
	for i := range s.behaviours {
		b := &s.behaviours[i]
		if messageFits(b.When.Message) && b.When.System.foundIn(c.system) && b.When.Ticket.foundIn(c.ticket) &&
			(b.Chance == nil || draw(c.cacheKey, i) < *b.Chance) {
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

// function is a tool call, both in a script and on the wire.
type function struct {
	Name      string `yaml:"tool" json:"name" doc:"The tool's name"`
	Arguments string `yaml:"arguments" json:"arguments" doc:"Sent as written, even if broken"`
}

// callFor is the step's call in the terms of the tools on offer, or nil.
func (s step) callFor(tools map[string]bool) *call {
	calls := s.calls()
	switch {
	case len(calls) == 0:
		return nil
	case s.Bash == nil || tools["bash"]:
		return &call{function: calls[0]}
	case tools["Bash"]:
		return &call{function: function{"Bash", calls[0].Arguments}}
	case tools["exec_command"]:
		return &call{function: function{"exec_command", encode(map[string]string{"cmd": *s.Bash})}}
	case tools["shell_command"]:
		return &call{function: function{"shell_command", calls[0].Arguments}}
	case tools["exec"]: // Codex's tool that takes JavaScript
		return &call{function: function{"exec", "text(await tools.exec_command({cmd: " + encode(*s.Bash) + "}));"}, freeform: true}
	}
	return &call{function: calls[0]}
}

func (s step) calls() []function {
	var calls []function
	if s.Bash != nil {
		calls = append(calls, function{"bash", encode(map[string]string{"command": *s.Bash})})
	}
	if s.Read != nil {
		calls = append(calls, function{"read", encode(map[string]string{"path": *s.Read})})
	}
	if s.Write != nil {
		calls = append(calls, function{"write", encode(s.Write)})
	}
	if s.Edit != nil {
		calls = append(calls, function{"edit", encode(s.Edit)})
	}
	if s.Call != nil {
		calls = append(calls, *s.Call)
	}
	return calls
}

// encode is for values made of strings, whole numbers and valid JSON, which always encode.
func encode[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", value, err))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
