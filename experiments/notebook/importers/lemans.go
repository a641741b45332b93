package importers

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var lemansReader = reader{record: resultFile, read: validated(readLemans), recognizes: func(f *file) bool {
	return f.json.IsObject() && lemansID(f.json) != "" && f.json.Get("task").Exists() && f.json.Get("outcome").IsObject()
}}

var lemansOutcomes = map[string]transcript.Outcome{
	"completed": transcript.Finished, "agent_timeout": transcript.TimeLimit,
	"step_limit_reached": transcript.TurnLimit, "cost_ceiling_reached": transcript.CostLimit,

	"environment_error": transcript.Invalid, "agent_error": transcript.Invalid, "accounting_error": transcript.Invalid,
	"verifier_error": transcript.Invalid, "harness_crash": transcript.Invalid, "cancelled": transcript.Invalid,
}

func lemansID(record gjson.Result) string {
	return cmp.Or(record.Get("trial").Str, record.Get("run").Str)
}

func readLemans(f *file, add func(trial)) error {
	record := f.json.Map()
	name := record["outcome"].Get("name").Str
	outcome := lemansOutcomes[name]
	switch {
	case name == "pending" || outcome != "" && outcome != transcript.Invalid && record["reward"].Type == gjson.Null:
		return f.unfinished()
	case outcome == "":
		return fmt.Errorf("lemans has no outcome %q", safetext.Brief(name, quotedRunes))
	case len(record["steps"].Array()) > maxTickets:
		return errTickets
	}
	t := trial{started: loosejson.Time(record["started_at"]), restartOf: record["restarted_from"].Get("trial").Str, Trial: notebook.Trial{
		Task: record["task"].Str, Arm: armName(record["agent"].Str, record["model"].Str), Outcome: outcome,
		Measures: lemansUsage(record["usage"]), Ended: loosejson.Time(record["finished_at"]),
		Source: &notebook.Provenance{Tool: "lemans", ID: lemansID(f.json), TaskDigest: record["task_digest"].Str, ArmDigest: record["profile_digest"].Str},
	}}
	phases := lemansPhases(record["phases"])
	t.tickets = lemansTickets(f, record, phases, outcome)
	if outcome == transcript.Invalid {
		t.Cause = causeOf(name, record["outcome"].Get("detail").Str)
	} else {
		t.Outcome = outcomeOf(t.tickets)
		t.gradeAsLemans(record, phases)
	}
	if len(t.tickets) > 1 {
		if total := f.patch("agent.patch"); total != nil {
			t.Diff = new(flags.DiffOf(changesIn(*total)))
		}
	}
	add(t)
	return nil
}

func (t *trial) gradeAsLemans(record map[string]gjson.Result, phases phases) {
	reward := scoreIn(record["reward"])
	if t.Score, t.Passed = &reward, new(reward == 1); record["credit"].Type != gjson.Null && reward >= 0 && reward <= 1 {
		t.Score = new(scoreIn(record["credit"]))
	}
	if t.TicketsTotal = loosejson.CountOrZero(record["total_steps"]); t.TicketsTotal == 0 && !strings.HasPrefix(phases.last, "verifier.") {
		t.TicketsTotal = len(t.tickets)
	}
	if t.TicketsPassed = len(t.tickets); reward == 0 {
		t.TicketsPassed, t.FailedTicket = len(t.tickets)-1, len(t.tickets)
	}
}

func lemansUsage(usage gjson.Result) transcript.Measures {
	return transcript.Measures{
		Turns: loosejson.Count(usage.Get("steps")), Cost: loosejson.Amount(usage.Get("cost_usd")),
		InputTokens: loosejson.Count(usage.Get("input_tokens")), OutputTokens: loosejson.Count(usage.Get("output_tokens")),
		CacheReadTokens: loosejson.CountOrZero(usage.Get("cached_tokens")),
	}
}

type phases struct {
	seconds map[string]*float64
	last    string
}

// lemansPhases reads a list, or the object that older versions wrote.
func lemansPhases(all gjson.Result) phases {
	p := phases{seconds: map[string]*float64{}}
	for key, phase := range all.ForEach {
		p.last = cmp.Or(phase.Get("name").Str, key.Str)
		p.seconds[p.last] = secondsOf(phase)
	}
	return p
}

func lemansTickets(f *file, record map[string]gjson.Result, phases phases, outcome transcript.Outcome) (tickets []ticket) {
	for _, step := range record["steps"].Array() {
		one := ticket{outcome: lemansOutcomes[step.Get("outcome.name").Str], totals: lemansUsage(step.Get("usage"))}
		one.totals.Seconds = loosejson.Amount(step.Get("duration"))
		tickets = append(tickets, one)
	}
	// The ticket in which a trial failed has files, but no entry in steps.
	_, begun := phases.seconds["agent."+strconv.Itoa(len(tickets)+1)]
	numbered := begun || len(tickets) > 0
	if begun {
		tickets = append(tickets, ticket{outcome: outcome})
	} else if !numbered {
		tickets = []ticket{{outcome: outcome, totals: lemansUsage(record["usage"])}}
	}
	for i := range tickets {
		one, mark := &tickets[i], ""
		if numbered {
			mark = "." + strconv.Itoa(i+1)
		}
		one.totals.Seconds = cmp.Or(one.totals.Seconds, phases.seconds["agent"+mark])
		f.conversation("trajectory"+mark+".json", one)
		one.patch = f.patch("agent" + mark + ".patch")
		if i == len(tickets)-1 && phases.last != "verifier"+mark {
			mark = "" // the task's last verification has no number
		}
		report, err := f.document("checks" + mark + ".json")
		if !f.optional(err) && mark == "" {
			report = f.json // the first version kept them in the record
		}
		one.checks, one.credit = lemansChecks(report, i+1)
	}
	return tickets
}

// lemansChecks also says how the points were earned, if the report has any.
func lemansChecks(report gjson.Result, number int) (checks []notebook.CheckResult, credit string) {
	points, messages := report.Get("grading.points").Map(), report.Get("allowed_failures").Map()
	var earned, all float64
	for name, status := range report.Get("checks").ForEach {
		check := notebook.CheckResult{Name: name.Str, Ticket: number, Passed: status.Str == "pass", Output: messages[name.Str].Str}
		if weight := loosejson.Amount(points[name.Str]); weight != nil {
			check.Weight, check.Weightless = *weight, *weight == 0
		}
		if all += check.Weight; check.Passed {
			earned += check.Weight
		}
		checks = append(checks, check)
	}
	if base := loosejson.Amount(report.Get("grading.base_credit")); base != nil && all > 0 {
		credit = fmt.Sprintf("base %g, %g of %g points", *base, earned, all)
	}
	return checks, credit
}
