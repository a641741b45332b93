package web

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/trialview"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// How much of a quotation is shown at once, and how much is in the page at all.
const (
	openLines    = 12
	openBytes    = 1500
	mostBytes    = 16 << 10
	mostDiffSize = 256 << 10
)

// story is a trial, laid out.
type story struct {
	Title    string
	Head     []block
	Chapters []chapter
	Legend   []mark // empty without a timeline
}

type chapter struct {
	ID       string
	Number   int
	Timeline []mark
	Opening  []block
	Steps    []step
	Ending   []block
}

type step struct {
	ID             string
	Blocks, Events []block
}

// mark is a run of like calls on a timeline: a sign for each, so that colour is never alone.
type mark struct {
	Act          trialview.Act
	Signs, Label string
	Step         string
}

var legend = []mark{
	{Act: trialview.Read, Signs: "r", Label: "read"},
	{Act: trialview.Edit, Signs: "E", Label: "edit"},
	{Act: trialview.Repeat, Signs: "=", Label: "repeat"},
	{Act: trialview.Other, Signs: "·", Label: "other call"},
	{Act: trialview.Firing, Signs: "!", Label: "rule firing"},
}

// storyOf lays a trial out from a place on. The ids of its elements begin with prefix.
func storyOf(trial trialview.Trial, from trialview.Place, prefix string) story {
	head := trial.Head()
	s := story{Title: head[0].Text, Head: lists.Map(head[1:], blockOf)}
	for _, c := range trial.Chapters(from) {
		id := fmt.Sprintf("%s-ticket%d", prefix, c.Number)
		one := chapter{ID: id, Number: c.Number, Timeline: timeline(id, c.Steps), Opening: lists.Map(c.Opening, blockOf), Ending: lists.Map(c.Ending, blockOf)}
		one.Steps = lists.Map(c.Steps, func(s trialview.Step) step {
			return step{stepID(id, s.Turn), lists.Map(s.Blocks, blockOf), lists.Map(s.Events, blockOf)}
		})
		if s.Chapters = append(s.Chapters, one); len(one.Timeline) > 0 {
			s.Legend = legend
		}
	}
	return s
}

func stepID(chapter string, turn int) string { return fmt.Sprintf("%s-turn%d", chapter, turn) }

func timeline(chapter string, steps []trialview.Step) []mark {
	type run struct {
		act         trialview.Act
		turn, count int
	}
	var runs []run
	for _, step := range steps {
		for _, act := range step.Acts {
			if len(runs) == 0 || runs[len(runs)-1].act != act {
				runs = append(runs, run{act: act, turn: step.Turn})
			}
			runs[len(runs)-1].count++
		}
	}
	marks := lists.GroupBy(legend, func(m mark) trialview.Act { return m.Act })
	return lists.Map(runs, func(r run) mark {
		one := marks[r.act][0]
		return mark{r.act, strings.Repeat(one.Signs, r.count), fmt.Sprintf("Turn %d: %s", r.turn, view.Plural(r.count, one.Label)), stepID(chapter, r.turn)}
	})
}

// block is a trialview.Block, split into what is open, what is folded away and what is left out.
type block struct {
	trialview.Block
	More    string
	Lines   []diffLine // of a diff
	LeftOut int        // bytes
	Verdict string     // pass or FAIL, where a check's line began with it
}

type diffLine struct{ Class, Text string }

func blockOf(raw trialview.Block) block {
	b := block{Block: raw}
	if b.Kind == trialview.Diff {
		text := prefix(b.Text, mostDiffSize)
		b.Lines, b.LeftOut = diffLines(text), len(b.Text)-len(text)
		return b
	}
	b.Text = prefix(raw.Text, mostBytes)
	b.LeftOut = len(raw.Text) - len(b.Text)
	switch b.Kind {
	case trialview.Heading, trialview.Fact:
	case trialview.Remark:
		if word, rest, _ := strings.Cut(b.Text, " "); word == "pass" || word == "FAIL" {
			b.Verdict, b.Text = word, rest
		}
	default:
		lines := strings.SplitAfterN(prefix(b.Text, openBytes), "\n", openLines+1)
		open := strings.Join(lines[:min(len(lines), openLines)], "")
		b.Text, b.More = open, b.Text[len(open):]
	}
	return b
}

// prefix cuts text to a size, between characters.
func prefix(text string, size int) string {
	for end := range text {
		if end > size {
			return text[:end]
		}
	}
	return text
}

func diffLines(patch string) []diffLine {
	return lists.Map(strings.Split(patch, "\n"), func(line string) diffLine {
		for _, start := range [][2]string{{"diff ", "file"}, {"+++ ", "file"}, {"--- ", "file"}, {"@@", "hunk"}, {"+", "added"}, {"-", "removed"}} {
			if strings.HasPrefix(line, start[0]) {
				return diffLine{start[1], strings.TrimSuffix(line, "\r")}
			}
		}
		return diffLine{Text: strings.TrimSuffix(line, "\r")}
	})
}
