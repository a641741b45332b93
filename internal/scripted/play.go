package scripted

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// conversation is what the script can see of a request.
type conversation struct {
	cacheKey       string
	system, ticket string
	later          []laterMessage
	turns          int
}

type laterMessage struct {
	text  string
	turns int // how many came before it
}

func (c *conversation) read(messages gjson.Result) {
	for _, message := range messages.ForEach {
		switch role := message.Get("role").Str; {
		case role == "assistant":
			c.turns++
		case role == "system" || role == "developer":
			c.system += content(message)
		case role == "user" && c.turns == 0:
			c.ticket += content(message)
		case role == "user":
			c.later = append(c.later, laterMessage{content(message), c.turns})
		}
	}
}

func content(message gjson.Result) string {
	value := message.Get("content")
	text := value.Str
	for _, part := range value.Get("#.text").Array() {
		text += part.Str
	}
	return text
}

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
	Name      string `yaml:"tool" json:"name"`
	Arguments string `yaml:"arguments" json:"arguments"`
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

// encode is for values made of strings and whole numbers, which always encode.
func encode[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", value, err))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
