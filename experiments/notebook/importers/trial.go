package importers

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// trial is what a reader hands over. Whatever its source does not say is left zero.
type trial struct {
	// Trial needs Task, Arm (see armName) and Source. Attempt is set only if it pairs trials.
	// With no Score the trial is invalid, for its Cause; so it is with one outside 0 to 1.
	// Measures holds the source's own totals, and the transcripts supply the rest.
	notebook.Trial
	suite   string
	started time.Time // orders the trials that have no attempt
	tickets []ticket

	restartOf string // the id of a trial whose first tickets this one copies
	control   bool   // its arm is the control
	measured  bool   // Trial is complete, flags and all
}

// ticket is one conversation of a trial.
type ticket struct {
	transcript *transcript.Transcript // from transcript.FromTurns; nil if there is none
	outcome    transcript.Outcome     // by default the transcript's
	totals     transcript.Measures    // the source's own, as for a trial
	credit     string                 // how its checks earned the score
	patch      *string                // in git's format; nil when unknown
	checks     []notebook.CheckResult
	graded     *notebook.Ticket // if the source has it ready, flags and all
}

const noScore = "the source has no score"

const (
	resultFile = "result.json"
	maxTickets = 1000
	causeRunes = 500
)

var errTickets = errors.New("a trial may have " + strconv.Itoa(maxTickets) + " tickets")

// armName names an arm after its agent and its model. Either may be empty.
func armName(agent, model string) string {
	if agent == "" || model == "" {
		return cmp.Or(agent, model, "unknown")
	}
	return agent + ":" + model
}

// scoreIn is NaN for a value that is not a number.
func scoreIn(value gjson.Result) float64 {
	if value.Type != gjson.Number {
		return math.NaN()
	}
	return value.Num
}

func causeOf(kind, detail string) string {
	return safetext.Brief(strings.TrimSuffix(kind+": "+detail, ": "), causeRunes)
}

// outcomeOf is how the latest ticket that the agent did not finish by itself ended.
func outcomeOf(tickets []ticket) transcript.Outcome {
	outcome := transcript.Finished
	for _, one := range tickets {
		if one.outcome != transcript.Finished && one.outcome != transcript.Invalid {
			outcome = cmp.Or(one.outcome, outcome)
		}
	}
	return outcome
}

func secondsOf(span gjson.Result) *float64 {
	from, to := loosejson.Time(span.Get("started_at")), loosejson.Time(span.Get("finished_at"))
	if from.IsZero() || to.Before(from) {
		return nil
	}
	return new(to.Sub(from).Seconds())
}

// finish measures the trial, and raises its flags.
func (t trial) finish() (notebook.Entry, []notebook.Detail, error) {
	if t.Task == "" || t.Arm == "" || max(len(t.Task), len(t.Arm)) > maxNameBytes {
		return notebook.Entry{}, nil, fmt.Errorf("a trial's task and arm need names, of at most %d bytes", maxNameBytes)
	}
	details := make([]notebook.Detail, len(t.tickets))
	for i, one := range t.tickets {
		details[i] = one.detail(i + 1)
	}
	if !t.measured {
		t.Unpaired = t.Unpaired || t.Attempt == 0
		t.sumUp(lists.Map(details, func(d notebook.Detail) *notebook.Ticket { return d.Graded }))
	}
	t.settleScore()
	if !slices.ContainsFunc(t.tickets, ticket.known) {
		details = nil
	}
	return notebook.Entry{Trial: t.Trial, Suite: t.suite, Control: t.control}, details, nil
}

func (t *trial) sumUp(tickets []*notebook.Ticket) {
	for _, one := range tickets {
		t.RulesFired = append(t.RulesFired, one.RulesFired...)
		t.Flags = append(t.Flags, lists.Map(one.Flags, func(flag flags.Flag) string { return flag.Name })...)
	}
	slices.Sort(t.Flags)
	slices.Sort(t.RulesFired)
	t.Flags, t.RulesFired = slices.Compact(t.Flags), slices.Compact(t.RulesFired)
	if len(tickets) > 0 {
		t.Measures = t.Or(transcript.Sum(lists.Map(tickets, func(one *notebook.Ticket) transcript.Measures { return one.Measures })))
	}
	if len(tickets) == 1 {
		t.Diff = cmp.Or(t.Diff, tickets[0].Diff)
	}
}

func (t *trial) settleScore() {
	if t.Score != nil && (math.IsNaN(*t.Score) || *t.Score < 0 || *t.Score > 1) {
		t.Score, t.Cause = nil, fmt.Sprintf("the source's score, %g, is not from 0 to 1", *t.Score)
	}
	t.Outcome = cmp.Or(t.Outcome, transcript.Finished)
	if t.Score == nil || t.Outcome == transcript.Invalid {
		t.Score, t.Passed, t.Outcome, t.Cause = nil, nil, transcript.Invalid, cmp.Or(t.Cause, noScore)
	}
}

func (t ticket) known() bool { return t.transcript != nil || t.patch != nil || len(t.checks) > 0 }

func (t ticket) detail(number int) notebook.Detail {
	graded := &notebook.Ticket{Number: number, Outcome: t.outcome, Checks: t.checks}
	detail := notebook.Detail{Transcript: t.transcript, Graded: cmp.Or(t.graded, graded), Credit: t.credit}
	work := flags.Work{Ticket: number, Transcript: cmp.Or(t.transcript, new(transcript.Transcript))}
	if t.transcript != nil {
		graded.Outcome = cmp.Or(t.outcome, t.transcript.Outcome)
		t.transcript.Outcome = graded.Outcome
		graded.Measures, graded.RulesFired = t.transcript.Measures(), t.transcript.RulesFired()
	}
	graded.Measures = t.totals.Or(graded.Measures)
	if graded.Outcome != "" && graded.Outcome != transcript.Invalid {
		graded.StoppedByItself = new(graded.Outcome == transcript.Finished)
	}
	if t.patch != nil {
		detail.Diff, work.Changes, work.DiffKnown = *t.patch, changesIn(*t.patch), true
		graded.Diff = new(flags.DiffOf(work.Changes))
	}
	graded.Flags = flags.Raise(work, nil)
	return detail
}
