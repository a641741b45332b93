package claims

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Document gives each claim a section, with its standing and the evidence behind it.
func (all Claims) Document() render.Document {
	if len(all) == 0 {
		return render.Document{Title: "Claims", Sections: []render.Section{{Sentences: []string{"The lab has no claims; `nightlab claim --help` shows how to write one."}}}}
	}
	return render.Document{Title: "Claims", Sections: lists.Map(all, Claim.section)}
}

// Announcement says in one line where the claim stands, and where it stood.
func (c Claim) Announcement() string {
	change := "stands as " + c.standing()
	if was := c.lastAnnounced(); was != "" && was != string(c.Standing) {
		change = fmt.Sprintf("went from %s to %s", was, c.standing())
	}
	return fmt.Sprintf("Claim %d, \"%s\", %s: %s.", c.Number, render.Brief(c.Text), change, c.Why)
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

func (c Claim) section() render.Section {
	s := render.Section{Title: fmt.Sprintf("Claim %d: %s", c.Number, c.standing()), Table: render.Tabulate(evidenceFields, c.Evidence), Scripted: c.Scripted}
	s.Sentences = append(paragraphs(`"`+c.Text+`"`), fmt.Sprintf("Written %s, on %s: %s is %s than %s. It stands as %s: %s.",
		render.Moment(c.Recorded), c.Experiment, c.Arm.Name, c.Direction, c.Control.Name, c.Standing, c.Why))
	if len(c.Announced) > 1 || len(c.Announced) == 1 && c.lastAnnounced() != string(c.Standing) {
		s.Notes = append(s.Notes, "As announced: "+strings.Join(lists.Map(c.Announced, func(a notebook.Announcement) string {
			return fmt.Sprintf("%s (%s)", a.Standing, render.Moment(a.Recorded))
		}), ", then ")+".")
	}
	if w := c.Withdrawn; w != nil {
		s.Title = fmt.Sprintf("Claim %d: withdrawn", c.Number)
		s.Notes = append(s.Notes, paragraphs(fmt.Sprintf("Withdrawn %s. %s", render.Moment(w.Recorded), w.Reason))...)
	}
	for _, e := range c.Evidence {
		if e.LeftOut == "" && len(e.ScreenedOut) > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("History left %s out of %s (%s), so it would miss a gain or harm there.",
				render.Plural(len(e.ScreenedOut), "task"), e.Experiment, render.Some(e.ScreenedOut)))
		}
	}
	return s
}

var evidenceFields = []render.Field[Evidence]{
	render.Text("Experiment", func(e Evidence) string { return e.Experiment }),
	render.Text("Compared", func(e Evidence) string { return e.Comparison.Arm + " against " + e.Comparison.Control }),
	render.Text("Verdict", Evidence.verdict),
	render.Figure("Difference", func(e Evidence) string { return render.Shown(e.Comparison.Difference, render.Signed, "-") }),
	render.Figure("Tasks", func(e Evidence) string { return strconv.Itoa(e.Comparison.Tasks) }),
	render.Figure("Trials", func(e Evidence) string { return strconv.Itoa(e.trials()) }),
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

// paragraphs splits a user's text into lines, since a paragraph cannot hold a line break.
func paragraphs(text string) []string {
	return lists.Filter(lists.Map(strings.Split(text, "\n"), strings.TrimSpace), func(line string) bool { return line != "" })
}

// Notebook holds the named experiments, or all, after the claims that they are evidence for.
// It depends only on the records, so it is the same at any time and in any copy of the lab.
func Notebook(lab *notebook.Lab, names []string) (render.Document, error) {
	d := render.Document{Title: "Lab notebook"}
	chosen, err := choose(lab, names)
	if err != nil {
		return d, err
	}
	all, err := Build(lab)
	if err != nil {
		return d, err
	}
	notes, err := lab.Notes()
	if err != nil {
		return d, err
	}
	d.Sections = lists.Map(lists.Filter(all, func(c Claim) bool { return len(names) == 0 || c.concerns(names) }), Claim.section)
	notesOn := lists.GroupBy(notes, func(n notebook.Note) string { return n.Experiment })
	tries := lab.Tries()
	for _, experiment := range chosen {
		results, err := tries.LeanResults(experiment)
		if err != nil {
			return d, err
		}
		d.Sections = append(d.Sections, experimentSections(results, notesOn[experiment.Name()])...)
	}
	return d, nil
}

func choose(lab *notebook.Lab, names []string) (chosen []*notebook.Experiment, err error) {
	if len(names) == 0 {
		return lab.Opened()
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		experiment, err := lab.Experiment(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, experiment)
	}
	return chosen, nil
}

func (c Claim) concerns(names []string) bool {
	return slices.Contains(names, c.Experiment) || slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return slices.Contains(names, e.Experiment) })
}

func experimentSections(results notebook.Results, notes []notebook.Note) []render.Section {
	name, protocol := results.Plan.Experiment.Name, results.Protocol
	sections := []render.Section{{Title: "Experiment " + name, Paragraphs: summary(results)}}
	if first := protocol.First; !first.Experiment.Imported {
		design := render.Section{Title: name + ": design", Paragraphs: []render.Paragraph{{Text: report.FirstRecorded(first)}}, Table: digests(first.Experiment)}
		if first.Experiment.Question != "" {
			line, more, _ := strings.Cut(first.Experiment.Question, "\n")
			design.Paragraphs = append(design.Paragraphs, render.Paragraph{Lead: "The question was: ", Text: line})
			design.Sentences = paragraphs(more)
		}
		sections = append(sections, design)
	}
	if len(protocol.Amendments) > 0 {
		sections = append(sections, render.Section{Title: name + ": amendments", Table: report.AmendmentTable(protocol.Amendments, strings.Clone)})
	}
	if len(notes) > 0 {
		s := render.Section{Title: name + ": notes"}
		for _, note := range notes {
			s.Sentences = append(s.Sentences, paragraphs(fmt.Sprintf("%s, on %s: %s", render.Moment(note.Recorded), note.Subject(), note.Text))...)
		}
		sections = append(sections, s)
	}
	return sections
}

// summary leaves out the causes of errors, which may contain local paths.
func summary(results notebook.Results) []render.Paragraph {
	if branch := results.Plan.Experiment.Branch; branch != nil {
		return []render.Paragraph{{Text: fmt.Sprintf("Hand-picked forks of %s, which are no evidence.", branch.Trial)}}
	}
	built := report.BuildInPlace(results)
	progress := built.Progress()
	progress.Text += fmt.Sprintf(" Invalid: %d.", len(built.Invalid))
	all := append(built.Verdicts(), progress)
	if built.Scripted {
		all = append(all, render.ScriptedWarning)
	}
	return all
}

func digests(e experiments.Experiment) render.Table {
	table := render.Table{Columns: []render.Column{{Title: "Part"}, {Title: "Attempts", Kind: render.FigureKind}, {Title: "Digest", Kind: render.IDKind}}}
	kind := "arm "
	if e.Changes != nil {
		kind = "change "
	}
	for _, arm := range e.Settings() {
		table.Rows = append(table.Rows, []string{kind + arm.Name, "", arm.Digest()})
	}
	for _, task := range e.Tasks {
		table.Rows = append(table.Rows, []string{"task " + task.Name, strconv.Itoa(task.Attempts), task.Digest()})
	}
	return table
}
