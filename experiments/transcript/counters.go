package transcript

import (
	"crypto/sha256"
	"path"
	"time"
)

// flatTurns is how many turns must report no growth in prompt tokens, since their
// last peak, before the server is assumed to be truncating the prompt.
const flatTurns = 3

// Counts holds a conversation's running counts. They depend only on the turns, so they are
// the same in a run and in a replay. They include the pending call, but not the calls after it.
type Counts struct {
	Calls          int
	Edits          int
	CallsSinceEdit int
	DuplicateRate  float64
	MaxRepeat      int
	CurrentStreak  int   // how many times in a row the latest call was made
	IdleRepeats    int   // calls made before, with no edit since
	IdleStreak     int   // how many of the latest calls in a row are idle repeats
	Used           Spend // by the turns, so without empty replies
	Last           *Call // the latest call counted, or nil
}

// Command is a shell command that ran.
type Command struct {
	Text  string
	Edits int // the ticket's count of edits after the command
}

// Counts returns the running counts, in constant time.
func (t *Transcript) Counts() Counts { return t.counters.Counts }

// Commands lists the commands that ran, in order. The caller must not change it.
func (t *Transcript) Commands() []Command { return t.counters.commands }

// counters holds the counters behind the measures. A rewind resets them.
type counters struct {
	Counts
	elapsed       time.Duration
	answered      int // how many calls of the last turn are finished
	seen          map[[sha256.Size]byte]callUses
	distinct      int
	latest        [sha256.Size]byte
	longestStreak int
	perTool       map[string]int
	firstEdit     int
	read          map[string]bool // files, before the first edit
	commands      []Command
	faults        faultCounter
	lastInput     int
	peakInput     int
	flat          int
	truncated     bool
}

// callUses records the uses of one distinct call.
type callUses struct {
	times int
	edits int // the ticket's count of edits when the call was last made
}

func (c *counters) addTurn(turn Turn) {
	if c.seen == nil {
		c.seen, c.perTool, c.read = map[[sha256.Size]byte]callUses{}, map[string]int{}, map[string]bool{}
	}
	c.answered = 0
	c.Used.add(turn.Charge)
	if turn.Correction != "" {
		c.faults.count(&c.faults.corrected, turn.Fault)
	}
	if turn.Usage != nil && turn.Usage.Input > 0 {
		c.watchPrompt(turn.Usage.Input)
	}
}

func (c *counters) addCall(call *Call) {
	c.Last = call
	c.Calls++
	c.CallsSinceEdit++
	c.perTool[call.Tool]++
	c.faults.addCall(call)
	c.watchRepeats(fingerprint(*call))
}

func (c *counters) watchRepeats(call [sha256.Size]byte) {
	before := c.seen[call]
	c.seen[call] = callUses{times: before.times + 1, edits: c.Edits}
	if before.times == 0 {
		c.distinct++
	}
	c.DuplicateRate = float64(c.Calls-c.distinct) / float64(c.Calls)
	c.MaxRepeat = max(c.MaxRepeat, before.times+1)
	if call != c.latest {
		c.latest, c.CurrentStreak = call, 0
	}
	c.CurrentStreak++
	c.longestStreak = max(c.longestStreak, c.CurrentStreak)
	if before.times == 0 || before.edits != c.Edits {
		c.IdleStreak = 0
		return
	}
	c.IdleRepeats++
	c.IdleStreak++
}

func (c *counters) addResult(call *Call) {
	if !call.Ran() {
		return
	}
	if len(call.Result.Changed) > 0 {
		if c.Edits++; c.Edits == 1 {
			c.firstEdit = c.Calls
		}
		c.CallsSinceEdit = 0
	}
	if command := call.Command(); command != "" {
		c.commands = append(c.commands, Command{Text: command, Edits: c.Edits})
	}
	if c.Edits == 0 && call.Result.ExitCode == 0 {
		for _, file := range filesRead(call) {
			c.read[path.Clean(file)] = true
		}
	}
}

// watchPrompt detects a prompt size that stays just under a limit, as happens when a server
// drops old messages. A fall by half or more is the agent compacting its own history.
func (c *counters) watchPrompt(tokens int) {
	switch {
	case tokens > c.peakInput || tokens < c.peakInput/2:
		c.peakInput, c.flat = tokens, 0
	case tokens <= c.lastInput:
		c.flat++
	}
	c.lastInput = tokens
	c.truncated = c.truncated || c.flat >= flatTurns
}
