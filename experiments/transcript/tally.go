package transcript

import (
	"crypto/sha256"
	"encoding/json"
	"path"
	"strings"
	"time"
)

// flatTurns is how many turns must report no growth of the prompt, since it was
// last at a new high, before the server is taken to be dropping part of it.
const flatTurns = 3

// Counts is where a conversation stands. It depends on the turns alone, so it
// is the same live and in a replay. The pending call is counted; those after it are not yet.
type Counts struct {
	Calls          int
	Edits          int
	CallsSinceEdit int
	DuplicateRate  float64
	MaxRepeat      int
	RepeatStreak   int   // how many times in a row the latest call was made
	IdleRepeats    int   // calls made before, with no edit since
	IdleStreak     int   // how many of the latest calls in a row are idle repeats
	Used           Spend // by the turns: without empty replies
	Last           *Call // the latest call counted, or nil
}

// Spend adds up charges. A total is a lower bound once it is marked unknown.
type Spend struct {
	Usage
	Dollars        float64
	TokensUnknown  bool
	DollarsUnknown bool
}

// Command is a shell command that ran.
type Command struct {
	Text  string
	Edits int // the ticket's, once the command had ended
}

// Counts returns the running counts, in constant time.
func (t *Transcript) Counts() Counts { return t.work.Counts }

// Commands lists the commands that ran, in order. The caller must not change it.
func (t *Transcript) Commands() []Command { return t.work.commands }

// work tallies the conversation as it stands. A rewind takes it back.
type work struct {
	Counts
	elapsed       time.Duration
	answered      int // leading calls of the last turn that are over
	seen          map[[sha256.Size]byte]sighting
	distinct      int
	latest        [sha256.Size]byte
	longestStreak int
	perTool       map[string]int
	firstEdit     int
	read          map[string]bool // files, before the first edit
	commands      []Command
	faults        faults
	lastInput     int
	peakInput     int
	flat          int
	truncated     bool
}

// sighting is the history of one distinct call.
type sighting struct {
	times int
	edits int // the ticket's, when the call was last made
}

// bill tallies what was paid for.
type bill struct {
	spend     Spend
	inherited Spend // the part that another trial paid
	stored    Spend // the part that the last snapshot covers
	discarded Discarded
	lost      int
	inFlight  bool

	asidesInFlight int
}

func (w *work) addTurn(turn Turn) {
	if w.seen == nil {
		w.seen, w.perTool, w.read = map[[sha256.Size]byte]sighting{}, map[string]int{}, map[string]bool{}
	}
	w.answered = 0
	w.Used.add(turn.Charge)
	if turn.Correction != "" {
		w.faults.count(&w.faults.corrected, turn.Fault)
	}
	if turn.Usage != nil && turn.Usage.Input > 0 {
		w.watchPrompt(turn.Usage.Input)
	}
}

func (w *work) addCall(call *Call) {
	w.Last = call
	w.Calls++
	w.CallsSinceEdit++
	w.perTool[call.Tool]++
	w.faults.addCall(call)
	w.watchRepeats(fingerprint(*call))
}

func (w *work) watchRepeats(call [sha256.Size]byte) {
	before := w.seen[call]
	w.seen[call] = sighting{times: before.times + 1, edits: w.Edits}
	if before.times == 0 {
		w.distinct++
	}
	w.DuplicateRate = share(w.Calls-w.distinct, w.Calls)
	w.MaxRepeat = max(w.MaxRepeat, before.times+1)
	if call != w.latest {
		w.latest, w.RepeatStreak = call, 0
	}
	w.RepeatStreak++
	w.longestStreak = max(w.longestStreak, w.RepeatStreak)
	if before.times == 0 || before.edits != w.Edits {
		w.IdleStreak = 0
		return
	}
	w.IdleRepeats++
	w.IdleStreak++
}

func (w *work) addResult(call *Call) {
	if !call.Ran() {
		return
	}
	if len(call.Result.Changed) > 0 {
		if w.Edits++; w.Edits == 1 {
			w.firstEdit = w.Calls
		}
		w.CallsSinceEdit = 0
	}
	if command := call.Command(); command != "" {
		w.commands = append(w.commands, Command{Text: command, Edits: w.Edits})
	}
	if w.Edits == 0 && call.Result.ExitCode == 0 {
		for _, file := range filesRead(call) {
			w.read[path.Clean(file)] = true
		}
	}
}

// watchPrompt looks for a prompt that hovers under a ceiling, as it does when a
// server drops whole messages. A fall by half is an agent's own compaction.
func (w *work) watchPrompt(tokens int) {
	switch {
	case tokens > w.peakInput || tokens < w.peakInput/2:
		w.peakInput, w.flat = tokens, 0
	case tokens <= w.lastInput:
		w.flat++
	}
	w.lastInput = tokens
	w.truncated = w.truncated || w.flat >= flatTurns
}

func (s *Spend) add(charge Charge) {
	if charge.Usage == nil {
		s.TokensUnknown = true
	} else {
		s.Input += charge.Usage.Input
		s.Output += charge.Usage.Output
		s.CacheRead += charge.Usage.CacheRead
		s.CacheWrite += charge.Usage.CacheWrite
		s.CacheWriteHour += charge.Usage.CacheWriteHour
	}
	if charge.Cost == nil {
		s.DollarsUnknown = true
	} else {
		s.Dollars += *charge.Cost
	}
}

// discard takes what was spent since the last snapshot off the trial's bill.
// A total that was unknown stays so, or the experiment's would look complete.
func (b *bill) discard() {
	b.discarded = b.discarded.plus(Discarded{
		InputTokens: b.spend.Input - b.stored.Input, OutputTokens: b.spend.Output - b.stored.Output, Cost: b.spend.Dollars - b.stored.Dollars,
	})
	b.spend.Usage, b.spend.Dollars = b.stored.Usage, b.stored.Dollars
}

func (b *bill) discardReply(charge Charge) {
	var used Spend
	used.add(charge)
	b.discarded = b.discarded.plus(Discarded{InputTokens: used.Input, OutputTokens: used.Output, Cost: used.Dollars})
}

// abandon counts a request that will never get its reply.
func (b *bill) abandon() {
	if b.inFlight {
		b.lost++
	}
	b.inFlight = false
}

func fingerprint(call Call) [sha256.Size]byte {
	return sha256.Sum256([]byte(call.Tool + "\x00" + canonical(call.essence())))
}

// canonical removes differences of key order, spacing and escapes.
func canonical(arguments string) string {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(arguments)) || decoder.Decode(&value) != nil {
		return arguments
	}
	text, err := json.Marshal(value)
	if err != nil {
		return arguments
	}
	return string(text)
}
