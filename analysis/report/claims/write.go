package claims

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Document gives each claim a section, with its standing and the evidence behind it.
func (all Claims) Document() view.Document {
	if len(all) == 0 {
		return view.Document{Title: "Claims", Sections: []view.Section{{Sentences: []string{"The lab has no claims; `nightlab claim --help` shows how to write one."}}}}
	}
	return view.Document{Title: "Claims", Sections: lists.Map(all, Claim.section)}
}

// News says in one line where the claim stands, and where it stood.
func (c Claim) News() string {
	change := "stands as " + c.standing()
	if was := c.lastTold(); was != "" && was != string(c.Standing) {
		change = fmt.Sprintf("went from %s to %s", was, c.standing())
	}
	return fmt.Sprintf("Claim %d, \"%s\", %s: %s.", c.Number, view.Brief(c.Text), change, c.Why)
}

func (c Claim) standing() string {
	text := string(c.Standing)
	if c.Screened {
		text += " on screened tasks"
	}
	if c.Scripted {
		text += " (scripted model)"
	}
	return text
}

func (c Claim) section() view.Section {
	s := view.Section{Title: fmt.Sprintf("Claim %d: %s", c.Number, c.standing()), Table: view.Tabulate(evidenceFields, c.Evidence)}
	s.Sentences = append(paragraphs(`"`+c.Text+`"`), fmt.Sprintf("Written %s, on %s: %s is %s than %s. It stands as %s: %s.",
		view.Moment(c.Recorded), c.Experiment, c.Arm.Name, c.Direction, c.Control.Name, c.Standing, c.Why))
	if len(c.Announced) > 1 || len(c.Announced) == 1 && c.lastTold() != string(c.Standing) {
		s.Notes = append(s.Notes, "As announced: "+strings.Join(lists.Map(c.Announced, func(a notebook.Announcement) string {
			return fmt.Sprintf("%s (%s)", a.Standing, view.Moment(a.Recorded))
		}), ", then ")+".")
	}
	if w := c.Withdrawn; w != nil {
		s.Title = fmt.Sprintf("Claim %d: withdrawn", c.Number)
		s.Notes = append(s.Notes, paragraphs(fmt.Sprintf("Withdrawn %s. %s", view.Moment(w.Recorded), w.Reason))...)
	}
	for _, e := range c.Evidence {
		if e.LeftOut == "" && len(e.ScreenedOut) > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("History left %s out of %s (%s), so it would miss a gain or harm there.",
				view.Plural(len(e.ScreenedOut), "task"), e.Experiment, view.Some(e.ScreenedOut)))
		}
	}
	if c.Scripted {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return s
}

var evidenceFields = []view.Field[Evidence]{
	view.Text("Experiment", func(e Evidence) string { return e.Experiment }),
	view.Text("Compared", func(e Evidence) string { return e.Comparison.Arm + " against " + e.Comparison.Control }),
	view.Text("Verdict", Evidence.verdict),
	view.Figure("Difference", func(e Evidence) string { return view.Shown(e.Comparison.Difference, view.Signed, "-") }),
	view.Figure("Tasks", func(e Evidence) string { return strconv.Itoa(e.Comparison.Tasks) }),
	view.Figure("Trials", func(e Evidence) string { return strconv.Itoa(e.trials()) }),
}

func (e Evidence) verdict() string {
	text := report.VerdictWords(e.Comparison.Verdict, e.Comparison.Direction)
	if e.Unplanned {
		text += "; not a planned test"
	}
	if earlier := len(e.Comparison.Earlier); earlier > 0 {
		text += fmt.Sprintf("; try %d", earlier+1)
	}
	if e.Scripted {
		text += "; scripted"
	}
	if e.LeftOut != "" {
		text += "; not counted, since " + e.LeftOut
	}
	return text
}

// paragraphs keeps a user's lines apart, since a document's paragraph is one line.
func paragraphs(text string) []string {
	return lists.Filter(lists.Map(strings.Split(text, "\n"), strings.TrimSpace), func(line string) bool { return line != "" })
}
