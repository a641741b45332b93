package importers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/experiments/transcript/atif"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const miniName = "mini-swe-agent"

var miniReader = reader{
	recognizes: func(f *file) bool {
		if f.json.IsArray() { // the oldest form has nothing but its messages
			return strings.HasSuffix(f.name, ".traj.json") && f.json.Get("0.role").Exists()
		}
		return f.json.Get("info.mini_version").Exists() || strings.HasPrefix(f.json.Get("trajectory_format").Str, miniName)
	},
	read: validated(readMini),
}

func readMini(f *file, add func(trial)) error {
	root := f.json.Map()
	info, messages, format := root["info"], root["messages"], root["trajectory_format"].Str
	if f.json.IsArray() {
		messages = f.json
	}
	if format != "" && format != miniName+"-1" && !strings.HasPrefix(format, miniName+"-1.") {
		return fmt.Errorf("the trajectory format %q is not known; upgrade nightlab", safetext.Brief(format, 40))
	}
	if !messages.IsArray() {
		return errors.New("the trajectory has no list of messages; restore the file")
	}
	converter := newMiniConverter(info, strings.HasPrefix(format, miniName+"-1."))
	t := trial{tickets: []ticket{{transcript: converter.transcript(messages.Array())}}}
	t.Task = cmp.Or(root["instance_id"].String(), strings.TrimSuffix(taskOfFile(f.path), ".traj"))
	t.Arm = armName(miniName, info.Get("config.model.model_name").Str)
	t.tickets[0].totals.Cost, t.Cause = miniCost(info.Get("model_stats.instance_cost")), miniName+" records no score"
	t.Source = &notebook.Provenance{
		Tool: miniName, ID: digest.Of([]string{t.Task, t.Arm, messages.Get("@ugly").Raw}),
		ArmDigest: digest.Of(info.Get("config.agent.[system_template,instance_template,step_limit,cost_limit]|@ugly").Raw),
	}
	if status := info.Get("exit_status").Str; status != "" {
		t.Cause += "; the run ended with " + safetext.Brief(status, 60)
	}
	if version := info.Get("mini_version").Str; version != "" {
		t.Agent = miniName + " " + safetext.Brief(version, 40)
	}
	if converter.began != nil {
		t.started = time.Unix(int64(*converter.began), 0)
	}
	if patch := strings.TrimLeft(info.Get("submission").Str, "\n"); strings.HasPrefix(patch, patchStart) {
		t.tickets[0].patch = &patch
	}
	add(t)
	return nil
}

// miniCost takes 0 for unknown: it is what the agent records for a model with no price.
func miniCost(value gjson.Result) *float64 {
	if value.Num == 0 {
		return nil
	}
	return loosejson.Amount(value)
}

// miniOutcome is empty for a run that is unfinished.
func miniOutcome(info gjson.Result, turns int) transcript.Outcome {
	switch info.Get("exit_status").Str {
	case "":
		return ""
	case "Submitted":
		return transcript.Finished
	case "TimeExceeded":
		return transcript.TimeLimit
	case "RepeatedFormatError":
		return transcript.FormatError
	case "ContextWindowExceededError":
		return transcript.ContextLimit
	case "LimitsExceeded":
		if steps := info.Get("config.agent.step_limit").Int(); steps > 0 && max(int64(turns), info.Get("model_stats.api_calls").Int()) >= steps {
			return transcript.TurnLimit
		}
		return transcript.CostLimit
	}
	return transcript.Stopped
}

// maxPatternBytes keeps a trajectory's own pattern from making the search slow.
const maxPatternBytes = 200

var (
	fencedCommand = regexp.MustCompile("(?s)```bash\\s*\n(.*?)\n```")
	returnCode    = regexp.MustCompile(`<returncode>(-?\d+)</returncode>`)
)

// miniConverter turns mini-swe-agent's messages into a transcript.
type miniConverter struct {
	info gjson.Result
	// listed is true from version 2, whose messages list their commands. For older files, command finds them in the text.
	listed  bool
	command *regexp.Regexp

	system, prompt string
	turns          []transcript.Turn
	waiting        []transcript.Call // the last turn's calls that have no result, which come in order
	calls          int
	gaps           transcript.Gaps
	began          *float64
}

func newMiniConverter(info gjson.Result, listed bool) *miniConverter {
	t := &miniConverter{info: info, listed: listed, command: fencedCommand, gaps: transcript.Gaps{Edits: true}}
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

func (t *miniConverter) transcript(messages []gjson.Result) *transcript.Transcript {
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

func (t *miniConverter) read(message map[string]gjson.Result) {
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

func (t *miniConverter) since(stamp *float64) time.Duration {
	if stamp == nil {
		return 0
	}
	return agentTime(*stamp - *t.began)
}

func (t *miniConverter) reply(turn transcript.Turn) {
	t.turns, t.waiting = append(t.turns, turn), turn.Calls
}

func (t *miniConverter) callsOf(text string, extra gjson.Result) (calls []transcript.Call) {
	add := func(id, command string) {
		t.calls++
		arguments := `{"command":` + string(gjson.AppendJSONString(nil, command)) + "}"
		calls = append(calls, transcript.Call{ID: cmp.Or(id, "call-"+strconv.Itoa(t.calls)), Tool: "bash", Arguments: arguments})
	}
	if t.listed {
		for _, action := range extra.Get("actions").Array() {
			add(action.Get("tool_call_id").Str, action.Get("command").Str)
		}
	} else if found := t.command.FindAllStringSubmatch(text, 2); len(found) == 1 && !t.gaps.Calls { // with two commands, the agent ran neither
		add("", strings.TrimSpace(found[0][1]))
	}
	return calls
}

func (t *miniConverter) answer(text string, extra gjson.Result, at time.Duration) {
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
			atif.UsageFrom(used.Get("prompt_tokens"), used.Get("completion_tokens"), used.Get("prompt_tokens_details.cached_tokens"), used.Get("cache_creation_input_tokens")),
			atif.UsageFrom(used.Get("input_tokens"), used.Get("output_tokens"), used.Get("input_tokens_details.cached_tokens"), gjson.Result{})),
	}
}
