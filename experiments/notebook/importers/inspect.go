package importers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/experiments/transcript/atif"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var inspectReader = reader{
	recognizes: func(f *file) bool { return f.json.IsObject() && f.json.Get("eval.task_id").Exists() },
	read:       validated(readInspectJSON),
}

func readInspectJSON(f *file, add func(trial)) error {
	log, err := newInspectLog(f, f.json, newSizeLimit(int64(len(f.json.Raw))))
	if err != nil {
		return err
	}
	for i, sample := range f.json.Get("samples").Array() {
		if err := log.addSample(wholeSample(sample), add); err != nil {
			f.fault(fmt.Errorf("sample number %d: %w", i+1, err))
		}
	}
	return log.finish()
}

// inspectLog is what the samples of one Inspect log share.
type inspectLog struct {
	file    *file
	limit   *sizeLimit
	scoring inspectScoring

	task, arm, armDigest, run, status string
	planned, found                    int // samples, in all epochs
}

func newInspectLog(f *file, document gjson.Result, limit *sizeLimit) (*inspectLog, error) {
	header := document.Map()
	spec, plan := header["eval"], header["plan"]
	if version := header["version"].Int(); version > 2 {
		return nil, fmt.Errorf("the Inspect log has version %d, and only versions up to 2 are known; upgrade nightlab", version)
	}
	if spec.Get("task").Str == "" {
		return nil, errors.New("the Inspect log names no task; restore the file")
	}
	solver := spec.Get("solver").Str
	if name := plan.Get("name").Str; solver == "" && name != "plan" {
		solver = name
	}
	return &inspectLog{
		file: f, limit: limit, scoring: newInspectScoring(spec, header["results"]),
		task: spec.Get("task").Str, arm: armName(solver, spec.Get("model").Str), armDigest: inspectSettings(spec, plan),
		run:    spec.Get("run_id").Str + "/" + spec.Get("task_id").Str,
		status: cmp.Or(header["status"].Str, "started"), planned: int(header["results"].Get("total_samples").Int()),
	}, nil
}

// inspectSettings digests what could change a model's answers.
func inspectSettings(spec, plan gjson.Result) string {
	const compact = "|@ugly"
	settings := []string{spec.Get("task_args" + compact).Raw, plan.Get("steps.#.[solver,params]" + compact).Raw}
	for key, value := range plan.Get("config" + compact).Map() {
		if !slices.Contains([]string{"max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout"}, key) {
			settings = append(settings, key+"="+value.Raw)
		}
	}
	for _, limit := range []string{"message_limit", "turn_limit", "token_limit", "time_limit", "working_limit", "cost_limit"} {
		settings = append(settings, limit+"="+spec.Get("config."+limit+compact).Raw)
	}
	slices.Sort(settings)
	return digest.Of(settings)
}

// inspectSample is one epoch of one sample.
type inspectSample struct {
	fields, attachments map[string]gjson.Result
	messages, events    []gjson.Result
}

func wholeSample(sample gjson.Result) inspectSample {
	fields := sample.Map()
	events := fields["events"]
	if fields["transcript"].IsObject() { // before logs were archives
		events = fields["transcript"].Get("events")
		fields["attachments"] = fields["transcript"].Get("content")
	}
	return inspectSample{fields: fields, attachments: fields["attachments"].Map(), messages: fields["messages"].Array(), events: events.Array()}
}

var inspectLimits = map[string]transcript.Outcome{
	"context": transcript.ContextLimit, "time": transcript.TimeLimit, "working": transcript.TimeLimit,
	"message": transcript.TurnLimit, "turn": transcript.TurnLimit, "token": transcript.CostLimit, "cost": transcript.CostLimit,
}

func (s inspectSample) outcome() transcript.Outcome {
	if limit := s.fields["limit"]; limit.IsObject() {
		return cmp.Or(inspectLimits[limit.Get("type").Str], transcript.Stopped)
	}
	if s.fields["error"].IsObject() {
		return transcript.Stopped
	}
	return transcript.Finished
}

func (l *inspectLog) addSample(sample inspectSample, add func(trial)) error {
	id, epoch := sample.fields["id"].String(), loosejson.Count(sample.fields["epoch"])
	if id == "" || epoch == nil || *epoch < 1 || *epoch > imports.MaxTrials {
		return errors.New("it lacks an id or an epoch; restore the file")
	}
	l.limit.sample = 0
	converter := &inspectConverter{inspectSample: sample, limit: l.limit}
	conversation := converter.transcript()
	question := digest.Of([]string{converter.input(), sample.fields["target"].Get("@ugly").Raw})
	if converter.err != nil {
		return converter.err
	}
	t := trial{suite: l.task, tickets: []ticket{{transcript: conversation, totals: sample.totals()}}}
	t.Task, t.Arm, t.Attempt, t.Outcome = l.task+":"+id, l.arm, *epoch, sample.outcome()
	t.Source = &notebook.Provenance{
		Tool: "inspect", ID: cmp.Or(sample.fields["uuid"].Str, fmt.Sprintf("%s/%s/%d", l.run, id, *epoch)),
		TaskDigest: question, ArmDigest: l.armDigest,
	}
	t.Score, t.Cause = l.scoring.of(sample)
	l.found++
	add(t)
	return nil
}

// totals covers every model that the sample used.
func (s inspectSample) totals() transcript.Measures {
	totals := transcript.Measures{Seconds: cmp.Or(loosejson.Amount(s.fields["working_time"]), loosejson.Amount(s.fields["total_time"]))}
	var input, output int
	var dollars float64
	models := 0
	priced := true
	s.fields["model_usage"].ForEach(func(_, used gjson.Result) bool {
		if charge := inspectCharge(used); charge.Usage != nil {
			models, input, output = models+1, input+charge.Usage.Input, output+charge.Usage.Output
			totals.CacheReadTokens += charge.Usage.CacheRead
			totals.CacheWriteTokens += charge.Usage.CacheWrite
			if priced = priced && charge.Cost != nil; priced {
				dollars += *charge.Cost
			}
		}
		return true
	})
	if models > 0 {
		totals.InputTokens, totals.OutputTokens = &input, &output
	}
	if models > 0 && priced {
		totals.Cost = &dollars
	}
	return totals
}

func inspectCharge(used gjson.Result) transcript.Charge {
	charge := transcript.Charge{
		Cost: loosejson.Amount(used.Get("total_cost")),
		Usage: atif.UsageFrom(used.Get("input_tokens"), used.Get("output_tokens"),
			used.Get("input_tokens_cache_read"), used.Get("input_tokens_cache_write")),
	}
	// Inspect leaves cached tokens out of the input, but once left them in for some providers, as the total then shows.
	if usage := charge.Usage; usage != nil && (int64(usage.Input+usage.Output) != used.Get("total_tokens").Int() || usage.Input < usage.CacheRead+usage.CacheWrite) {
		usage.Input += usage.CacheRead + usage.CacheWrite
	}
	return charge
}

// finish notes how the imported trials may differ from what Inspect reported.
func (l *inspectLog) finish() error {
	if l.found == 0 {
		return errors.New("the Inspect log holds no sample that can be read; if it ran with --no-log-samples, run it again without")
	}
	if l.status != "success" {
		l.file.note("warning: the log's status is %q, so samples may be missing", safetext.Brief(l.status, 20))
	} else if l.found < l.planned {
		l.file.note("warning: the log holds %d of its %d samples", l.found, l.planned)
	}
	if notes := l.scoring.notes(); len(notes) > 0 {
		l.file.note("%s", strings.Join(notes, "; "))
	}
	return nil
}
