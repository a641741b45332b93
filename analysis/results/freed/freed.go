// Package freed puts into words what `nightlab gc` did, or would do.
package freed

import (
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Kind is a kind of thing that a lab stores.
type Kind string

// The kinds.
const (
	Snapshots    Kind = "snapshots"
	Unreferenced Kind = "unnamed"
	Leftovers    Kind = "leftovers"
	Local        Kind = "local"
	Workspaces   Kind = "workspaces"
	Records      Kind = "records"
	Tasks        Kind = "tasks"
	Unfinished   Kind = "unfinished"
)

// Kinds lists the kinds in the order in which they are shown.
var Kinds = []Kind{Snapshots, Unreferenced, Leftovers, Local, Workspaces, Unfinished, Tasks, Records}

var meanings = map[Kind]string{
	Snapshots:    "snapshots of scored trials",
	Unreferenced: "objects that nothing names",
	Leftovers:    "journal parts, tallies and memos",
	Local:        "this machine's files, under local/",
	Workspaces:   "workspaces of unfinished trials",
	Records:      "records, journals, imports and notes",
	Tasks:        "task files, docs and prepared workspaces",
	Unfinished:   "what unfinished or invalid trials need to go on",
}

// Item is how much of one kind is freed, and how much is kept.
type Item struct {
	Kind  Kind            `json:"kind"`
	Freed filetree.Amount `json:"freed"`
	Kept  filetree.Amount `json:"kept"`
}

// Result is the result of one run of gc.
type Result struct {
	DryRun     bool     `json:"dry_run"`
	FreedBytes int64    `json:"freed_bytes"`
	KeptBytes  int64    `json:"kept_bytes"`
	MaxSize    *int64   `json:"max_size_bytes,omitempty"`
	TooLarge   bool     `json:"over_max_size"`
	Items      []Item   `json:"items"`
	Trials     []string `json:"trials"`             // that lose their snapshots, oldest first
	Images     int      `json:"images"`             // Docker images released
	Warnings   []string `json:"warnings,omitempty"` // what could not be done
}

// Write prints the outcome.
func (o Result) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, o, o.document, []render.Field[Item]{
		render.Text("kind", func(i Item) string { return string(i.Kind) }),
		render.Figure("freed_files", func(i Item) string { return strconv.Itoa(i.Freed.Files) }),
		render.Figure("freed_bytes", func(i Item) string { return strconv.FormatInt(i.Freed.Bytes, 10) }),
		render.Figure("kept_files", func(i Item) string { return strconv.Itoa(i.Kept.Files) }),
		render.Figure("kept_bytes", func(i Item) string { return strconv.FormatInt(i.Kept.Bytes, 10) }),
	}, o.Items)
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func cell(amount filetree.Amount) string {
	if amount.Files == 0 {
		return ""
	}
	return size(amount.Bytes)
}

// tense picks the words for what was done, or for a dry run.
func (o Result) tense(done, would string) string {
	if o.DryRun {
		return would
	}
	return done
}

func (o Result) document() render.Document {
	summary := render.Section{
		Sentences: []string{fmt.Sprintf(o.tense("Freed %s. The lab now holds %s.", "Would free %s, and leave %s. Nothing was removed."), size(o.FreedBytes), size(o.KeptBytes))},
		Table: render.Tabulate([]render.Field[Item]{
			render.Text("What", func(i Item) string { return meanings[i.Kind] }),
			render.Figure(o.tense("Freed", "Would free"), func(i Item) string { return cell(i.Freed) }),
			render.Figure("Stays", func(i Item) string { return cell(i.Kept) }),
		}, lists.Filter(o.Items, func(i Item) bool { return i.Freed.Files+i.Kept.Files > 0 })),
	}
	return render.Document{Sections: []render.Section{summary, {Sentences: o.consequences()}}}
}

func (o Result) consequences() (sentences []string) {
	if len(o.Trials) > 0 {
		sentences = append(sentences, fmt.Sprintf("The snapshots of %s %s: %s. Scores, transcripts and check results stay. Diffs, regrade, fork and shell %s for those trials.",
			render.Plural(len(o.Trials), "scored trial"), o.tense("are gone", "would go"), render.Some(o.Trials), o.tense("are lost", "would be lost")))
	}
	if o.Images > 0 {
		sentences = append(sentences, fmt.Sprintf("%s %s that no snapshot needs. The sizes leave images out.", o.tense("Released", "Would release"), render.Plural(o.Images, "Docker image")))
	}
	if o.TooLarge {
		sentences = append(sentences, fmt.Sprintf("%s cannot be reached: no more snapshots can go, and gc never frees the rest of what stays.", size(*o.MaxSize)))
	}
	for _, item := range o.Items {
		switch {
		case item.Kind == Workspaces && item.Freed.Files > 0:
			sentences = append(sentences, fmt.Sprintf("Each unfinished trial %s back to its last snapshot when it is resumed.", o.tense("goes", "would go")))
		case item.Kept.Files == 0:
		case item.Kind == Workspaces:
			sentences = append(sentences, "Unfinished trials keep their workspaces. --workspaces frees them, and each trial then goes back to its last snapshot.")
		case item.Kind == Snapshots && len(o.Trials) == 0:
			sentences = append(sentences, "Every scored trial keeps its snapshots. --older-than and --max-size choose those to free.")
		case item.Kind == Unreferenced:
			sentences = append(sentences, "Some objects that nothing names stay, since they were written within --grace.")
		case item.Kind == Unfinished && o.TooLarge:
			sentences = append(sentences, "Finishing the unfinished trials, with `nightlab resume`, lets their snapshots go too.")
		}
	}
	return append(sentences, o.Warnings...)
}
