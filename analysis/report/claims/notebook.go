package claims

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Notebook holds the named experiments, or all, after the claims that they bear on.
// It depends on the records alone: not on the clock, nor on where the lab lies.
func Notebook(lab *notebook.Lab, names []string) (view.Document, error) {
	d := view.Document{Title: "Lab notebook"}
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
		d.Sections = append(d.Sections, chapter(results, notesOn[experiment.Name()])...)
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

func chapter(results notebook.Results, notes []notebook.Note) []view.Section {
	name, protocol := results.Plan.Experiment.Name, results.Protocol
	sections := []view.Section{{Title: "Experiment " + name, Sentences: outcome(results)}}
	if first := protocol.First; !first.Experiment.Imported {
		design := view.Section{Title: name + ": design", Sentences: []string{report.FirstRecorded(first)}, Table: digests(first.Experiment)}
		if first.Experiment.Question != "" {
			design.Sentences = append(design.Sentences, paragraphs("The question was: "+first.Experiment.Question)...)
		}
		sections = append(sections, design)
	}
	if len(protocol.Amendments) > 0 {
		sections = append(sections, view.Section{Title: name + ": amendments", Table: report.AmendmentTable(protocol.Amendments, strings.Clone)})
	}
	if len(notes) > 0 {
		s := view.Section{Title: name + ": notes"}
		for _, note := range notes {
			s.Sentences = append(s.Sentences, paragraphs(fmt.Sprintf("%s, on %s: %s", view.Moment(note.Recorded), note.Subject(), note.Text))...)
		}
		sections = append(sections, s)
	}
	return sections
}

// outcome leaves out the causes of trouble, which may name a machine's paths.
func outcome(results notebook.Results) []string {
	if branch := results.Plan.Experiment.Branch; branch != nil {
		return []string{fmt.Sprintf("Hand-picked forks of %s, which are no evidence.", branch.Trial)}
	}
	built := report.BuildInPlace(results)
	sentences := append(built.Verdicts(), fmt.Sprintf("%s Invalid: %d.", built.Progress(), len(built.Invalid)))
	if built.Scripted {
		sentences = append(sentences, view.ScriptedNote)
	}
	return sentences
}

func digests(e experiments.Experiment) view.Table {
	table := view.Table{Columns: []view.Column{{Title: "Part"}, {Title: "Attempts", Kind: view.FigureKind}, {Title: "Digest", Kind: view.IDKind}}}
	for _, arm := range e.Arms {
		table.Rows = append(table.Rows, []string{"arm " + arm.Name, "", arm.Digest()})
	}
	for _, task := range e.Tasks {
		table.Rows = append(table.Rows, []string{"task " + task.Name, strconv.Itoa(task.Attempts), task.Digest()})
	}
	return table
}
