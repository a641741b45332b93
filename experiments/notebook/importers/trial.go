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
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// trial is what a reader produces. Whatever its source does not say is left zero.
type trial struct {
	// Trial needs Task, Arm (see armName) and Source. Set Attempt only if it pairs trials across arms.
	// A trial with no Score, or one outside 0 to 1, is invalid, and Cause says why.
	// Measures holds the source's own totals; the rest is measured from the transcripts.
	notebook.Trial
	suite   string
	started time.Time // orders the trials that have no attempt
	tickets []ticket

	restartOf string // the id of a trial whose first tickets this one copies
	control   bool   // its arm is the control
	measured  bool   // Trial already has its measures and flags
}

// ticket is one conversation of a trial.
type ticket struct {
	transcript *transcript.Transcript // from transcript.FromTurns; nil if there is none
	outcome    transcript.Outcome     // by default the transcript's
	totals     transcript.Measures    // the source's own, as for a trial
	credit     string                 // how its checks earned the score
	patch      *string                // in git's format; nil when unknown
	checks     []notebook.CheckResult
	graded     *notebook.Ticket // set if the source already has measures and flags
}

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

// outcomeOf returns the outcome of the last ticket that was cut short, or Finished if none was.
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
func (t trial) finish() (imports.Entry, []imports.Detail, error) {
	if t.Task == "" || t.Arm == "" || max(len(t.Task), len(t.Arm)) > maxNameBytes {
		return imports.Entry{}, nil, fmt.Errorf("a trial's task and arm need names, of at most %d bytes", maxNameBytes)
	}
	details := make([]imports.Detail, len(t.tickets))
	for i, one := range t.tickets {
		details[i] = one.detail(i + 1)
	}
	if !t.measured {
		t.Unpaired = t.Unpaired || t.Attempt == 0
		t.sumUp(lists.Map(details, func(d imports.Detail) *notebook.Ticket { return d.Graded }))
	}
	t.checkScore()
	if !slices.ContainsFunc(t.tickets, ticket.known) {
		details = nil
	}
	return imports.Entry{Trial: t.Trial, Suite: t.suite, Control: t.control}, details, nil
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

func (t *trial) checkScore() {
	if t.Score != nil && (math.IsNaN(*t.Score) || *t.Score < 0 || *t.Score > 1) {
		t.Score, t.Cause = nil, fmt.Sprintf("the source's score, %g, is not from 0 to 1", *t.Score)
	}
	t.Outcome = cmp.Or(t.Outcome, transcript.Finished)
	if t.Score == nil || t.Outcome == transcript.Invalid {
		t.Score, t.Passed, t.Outcome, t.Cause = nil, nil, transcript.Invalid, cmp.Or(t.Cause, "the source has no score")
	}
}

func (t ticket) known() bool { return t.transcript != nil || t.patch != nil || len(t.checks) > 0 }

func (t ticket) detail(number int) imports.Detail {
	graded := &notebook.Ticket{Number: number, Outcome: t.outcome, Checks: t.checks}
	detail := imports.Detail{Transcript: t.transcript, Graded: cmp.Or(t.graded, graded), Credit: t.credit}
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

// messageText reads content that is a string or a list of parts. Media is named, and reasoning is left out.
func messageText(content gjson.Result) string {
	var texts []string
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; {
		case !part.IsObject():
			texts = append(texts, part.String())
		case part.Get("text").Exists():
			texts = append(texts, part.Get("text").Str)
		case kind != "reasoning" && kind != "thinking":
			texts = append(texts, "["+kind+"]")
		}
	}
	return strings.Join(texts, "\n")
}

// agentTime converts seconds, and clamps them so that the duration cannot overflow.
func agentTime(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(seconds, 0), century) * float64(time.Second))
}

const patchStart = "diff --git "

// patch reads a patch file. It returns nil if the folder has no such file.
func (f *file) patch(name string) *string {
	if text, err := f.text(name); f.optional(err) {
		return &text
	}
	return nil
}

// changesIn splits a git patch by file, in order of path. It ignores the line counts
// in hunk headers, since a source may have filtered secrets out of the hunks.
func changesIn(patch string) (changes []flags.Change) {
	for _, part := range strings.Split("\n"+patch, "\n"+patchStart)[1:] {
		header, _, _ := strings.Cut(part, "\n@@")
		names, _, _ := strings.Cut(header, "\n")
		change := flags.Change{
			Path:    newPath(strings.TrimSpace(names)),
			Created: strings.Contains(header, "\nnew file mode "),
			Deleted: strings.Contains(header, "\ndeleted file mode "),
			Patch:   patchStart + strings.TrimSuffix(part, "\n") + "\n",
		}
		if strings.Contains(header, "\nGIT binary patch") || strings.Contains(header, "\nBinary files ") {
			change.Patch = "Binary " + change.Patch
		}
		changes = append(changes, change)
	}
	slices.SortStableFunc(changes, func(a, b flags.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

// newPath takes NEW from "a/OLD b/NEW", where git may have quoted either.
func newPath(names string) string {
	if at := strings.LastIndex(names, ` "b/`); at >= 0 {
		if path, err := strconv.Unquote(names[at+1:]); err == nil {
			return path[len("b/"):]
		}
	}
	if second, same := strings.CutPrefix(names[len(names)/2:], " b/"); same && names == "a/"+second+" b/"+second {
		return second
	}
	_, path, _ := strings.Cut(names, " b/")
	return path
}
