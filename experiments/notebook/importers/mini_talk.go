package importers

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// maxPatternBytes keeps a trajectory's own pattern from making the search slow.
const maxPatternBytes = 200

var (
	fencedCommand = regexp.MustCompile("(?s)```bash\\s*\n(.*?)\n```")
	returnCode    = regexp.MustCompile(`<returncode>(-?\d+)</returncode>`)
)

// miniTalk turns mini-swe-agent's messages into a transcript.
type miniTalk struct {
	info gjson.Result
	// listed means that messages list their commands, as from version 2. Before, command finds them in the text.
	listed  bool
	command *regexp.Regexp

	system, prompt string
	turns          []transcript.Turn
	waiting        []transcript.Call // the last turn's calls that have no result, which come in order
	calls          int
	gaps           transcript.Gaps
	began          *float64
}

func newMiniTalk(info gjson.Result, listed bool) *miniTalk {
	t := &miniTalk{info: info, listed: listed, command: fencedCommand, gaps: transcript.Gaps{Edits: true}}
	pattern := info.Get("config.agent.action_regex").Str
	if listed || pattern == "" {
		return t
	}
	if len(pattern) <= maxPatternBytes {
		if own, err := regexp.Compile("(?s)" + pattern); err == nil && own.NumSubexp() == 1 {
			t.command = own
			return t
		}
	}
	t.gaps.Calls = true // Python has patterns that Go lacks
	return t
}

func (t *miniTalk) transcript(messages []gjson.Result) *transcript.Transcript {
	if len(messages) == 0 {
		return nil
	}
	for _, message := range messages {
		t.read(message.Map())
	}
	t.gaps.Time = t.gaps.Time || len(t.turns) == 0
	read := transcript.FromTurns(t.prompt, t.turns, miniOutcome(t.info, len(t.turns)), t.gaps)
	read.System = t.system
	return read
}

func (t *miniTalk) read(message map[string]gjson.Result) {
	role, text, extra := message["role"].Str, cmp.Or(messageText(message["content"]), message["output"].Str), message["extra"]
	stamp := cmp.Or(unixSeconds(extra.Get("timestamp")), unixSeconds(message["timestamp"]))
	t.began = cmp.Or(t.began, stamp)
	at := t.since(stamp)
	switch {
	case role == "assistant" || message["object"].Str == "response":
		for _, part := range message["output"].Get(`#(type=="message")#.content`).Array() { // the Responses API
			text += messageText(part)
		}
		t.gaps.Time = t.gaps.Time || stamp == nil
		t.reply(transcript.Turn{Text: text, At: at, Charge: miniCharge(message), Calls: t.callsOf(text, extra)})
	case extra.Get("interrupt_type").Str == "FormatError": // the reply is kept only here
		t.reply(transcript.Turn{Text: extra.Get("model_response").Str, At: at, Charge: miniCharge(message), Correction: text, Fault: transcript.OtherFault})
	case role == "exit":
		if len(t.waiting) == 1 && extra.Get("exit_status").Str == "Submitted" {
			t.answer(text, extra, at)
		}
	case len(t.turns) == 0 && role == "system":
		t.system = text
	case len(t.turns) == 0:
		t.prompt = strings.TrimPrefix(t.prompt+"\n\n"+text, "\n\n")
	case len(t.waiting) > 0:
		t.answer(text, extra, at)
	case !t.listed && !t.gaps.Calls:
		if last := &t.turns[len(t.turns)-1]; last.Finishing() {
			last.Correction, last.Fault = text, transcript.OtherFault
		}
	}
}

func unixSeconds(value gjson.Result) *float64 {
	const year3000 = 32503680000
	if value.Num > 0 && value.Num < year3000 {
		return &value.Num
	}
	return nil
}

func (t *miniTalk) since(stamp *float64) time.Duration {
	if stamp == nil {
		return 0
	}
	return agentTime(*stamp - *t.began)
}

func (t *miniTalk) reply(turn transcript.Turn) {
	t.turns, t.waiting = append(t.turns, turn), turn.Calls
}

func (t *miniTalk) callsOf(text string, extra gjson.Result) (calls []transcript.Call) {
	add := func(id, command string) {
		t.calls++
		arguments := `{"command":` + string(gjson.AppendJSONString(nil, command)) + "}"
		calls = append(calls, transcript.Call{ID: cmp.Or(id, "call-"+strconv.Itoa(t.calls)), Tool: "bash", Arguments: arguments})
	}
	if t.listed {
		for _, action := range extra.Get("actions").Array() {
			add(action.Get("tool_call_id").Str, action.Get("command").Str)
		}
	} else if found := t.command.FindAllStringSubmatch(text, 2); len(found) == 1 && !t.gaps.Calls { // of two, neither ran
		add("", strings.TrimSpace(found[0][1]))
	}
	return calls
}

func (t *miniTalk) answer(text string, extra gjson.Result, at time.Duration) {
	result := &transcript.Result{Output: text, At: at, TimedOut: strings.Contains(extra.Get("exception_type").Str, "Timeout")}
	if code := extra.Get("returncode"); code.Exists() {
		result.ExitCode = int(code.Int())
	} else if found := returnCode.FindStringSubmatch(text); found != nil {
		result.ExitCode = int(gjson.Parse(found[1]).Int())
	} else if strings.Contains(text, "</command> timed out") {
		result.ExitCode, result.TimedOut = -1, true
	}
	t.waiting[0].Result, t.waiting = result, t.waiting[1:]
}

func miniCharge(message map[string]gjson.Result) transcript.Charge {
	used := message["extra"].Get("response.usage")
	if !used.IsObject() {
		used = message["usage"]
	}
	return transcript.Charge{
		Cost: miniCost(message["extra"].Get("cost")),
		Usage: cmp.Or(
			usageFrom(used.Get("prompt_tokens"), used.Get("completion_tokens"), used.Get("prompt_tokens_details.cached_tokens"), used.Get("cache_creation_input_tokens")),
			usageFrom(used.Get("input_tokens"), used.Get("output_tokens"), used.Get("input_tokens_details.cached_tokens"), gjson.Result{})),
	}
}
