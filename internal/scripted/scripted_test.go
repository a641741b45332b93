package scripted

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// documented is the script in the manual.
func documented(t *testing.T) *Script {
	page, err := os.ReadFile("../../docs/scripted.md")
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(page), "```yaml\nbehaviours:")
	text, _, _ = strings.Cut(text, "```")
	script, err := Parse("scripted.md", []byte("behaviours:"+text))
	require.NoError(t, err)
	return script
}

// ask gives the tool called, or else the text, after a history in which "" is a turn.
func ask(s *Script, key, ticket string, history ...string) string {
	c := Conversation{CacheKey: key, System: "Be brief.", Ticket: ticket, Tools: []string{"bash"}}
	for _, text := range history {
		if text == "" {
			c.Turns++
		} else {
			c.Later = append(c.Later, Message{Text: text, Turns: c.Turns})
		}
	}
	reply := s.Reply(c)
	if reply.Call != nil {
		return reply.Call.Tool
	}
	return *reply.Text
}

func TestALaterMessageSwitchesBehaviour(t *testing.T) {
	s := documented(t)
	history := make([]string, 801)
	require.Equal(t, "bash", ask(s, "", "anything", history...))
	history = append(history, "Enough. Make the edit now.")
	require.Equal(t, "edit", ask(s, "", "anything", history...))
	require.Equal(t, "Changed it.", ask(s, "", "anything", append(history, "", "unrelated")...))
}

func TestRepeats(t *testing.T) {
	s, err := Parse("s", []byte("behaviours:\n- {when: {system: brief, ticket: go}, repeat: 2, steps: [{read: a, repeat: 2}, {bash: true}]}"))
	require.NoError(t, err)
	for turn, want := range []string{"read", "read", "bash", "read", "read", "bash", "Done."} {
		require.Equal(t, want, ask(s, "", "go on", make([]string, turn)...))
	}
	require.Contains(t, ask(s, "", "stop"), "No behaviour")
}

func TestChanceFollowsTheCacheKey(t *testing.T) {
	s, err := Parse("s", []byte("behaviours:\n- {chance: 0.3, steps: [say: a]}\n- {chance: 0.5, steps: [say: b]}\n- steps: [say: c]"))
	require.NoError(t, err)
	counts := map[string]int{}
	for key := range 1000 {
		said := ask(s, fmt.Sprint(key), "go")
		require.Equal(t, said, ask(s, fmt.Sprint(key), "go"))
		counts[said]++
	}
	require.InDelta(t, 300, counts["a"], 45)
	require.InDelta(t, 350, counts["b"], 45)
}

func TestMistakesNameTheirLine(t *testing.T) {
	for step, want := range map[string]string{
		"bsh: ls":                   `did you mean "bash"`,
		"{bash: ls, read: a}":       "one call or a say",
		"{bash: ls, repeat: often}": "a count from 1, or forever",
		"write: {content: a}":       `no "path"`,
	} {
		_, err := Parse("s.yaml", []byte("behaviours:\n  - steps:\n      - "+step))
		require.ErrorContains(t, err, "s.yaml:3: ")
		require.ErrorContains(t, err, want)
	}
}
