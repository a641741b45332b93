package importers

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const miniName = "mini-swe-agent"

var miniReader = reader{
	claims: func(f *file) bool {
		if f.json.IsArray() { // the oldest form has nothing but its messages
			return strings.HasSuffix(f.name, ".traj.json") && f.json.Get("0.role").Exists()
		}
		return f.json.Get("info.mini_version").Exists() || strings.HasPrefix(f.json.Get("trajectory_format").Str, miniName)
	},
	read: readMini,
}

func readMini(f *file, add func(trial)) error {
	if err := validJSON(f.json.Raw); err != nil {
		return err
	}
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
	talk := newMiniTalk(info, strings.HasPrefix(format, miniName+"-1."))
	t := trial{tickets: []ticket{{transcript: talk.transcript(messages.Array())}}}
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
	if talk.began != nil {
		t.started = time.Unix(int64(*talk.began), 0)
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
