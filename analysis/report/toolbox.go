package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ItemUse says how much one arm used one skill, file, tool or MCP server.
type ItemUse struct {
	Arm     string `json:"arm"`
	Item    string `json:"item"`    // KIND:NAME
	Trials  int    `json:"trials"`  // scored
	Reached int    `json:"reached"` // trials in which the model was shown it, or used it
	Used    int    `json:"used"`    // trials with a call that used it
	Calls   int    `json:"calls"`
}

// idle reports whether the item came to nothing. A file needs no call if it was in the prompt.
func (u ItemUse) idle() bool {
	return u.Used == 0 && (u.Reached == 0 || !strings.HasPrefix(u.Item, experiments.FileItem))
}

func buildToolbox(arms []experiments.Arm, byArm map[string][]*notebook.Trial) (uses []ItemUse) {
	for _, arm := range arms {
		items, trials := arm.Items(), lists.Filter(byArm[arm.Name], isScored)
		if len(items) == 0 || len(trials) == 0 {
			continue
		}
		// Only the trials know which tools the servers had.
		for _, t := range trials {
			for _, name := range t.Delivered {
				if strings.HasPrefix(name, experiments.ToolItem) {
					items[name] = name
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(items)) {
			use := ItemUse{Arm: arm.Name, Item: name, Trials: len(trials)}
			for _, t := range trials {
				use.Reached += oneIf(slices.Contains(t.Delivered, name))
				use.Used += oneIf(t.Used[name] > 0)
				use.Calls += t.Used[name]
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// neverUsed words the changes that the model was offered and passed over in every trial.
func (r Report) neverUsed(c Comparison) string {
	var names []string
	for _, use := range r.Toolbox {
		if use.Arm == c.Arm && use.idle() && slices.ContainsFunc(c.Delivery, func(d Delivery) bool { return d.Change == use.Item && d.Arrived > 0 }) {
			names = append(names, use.Item)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(" The model was offered %s, and never used it.", strings.Join(names, " and "))
}

func (r Report) toolbox() view.Section {
	return view.Section{Title: "Was the toolbox used?", Table: view.Tabulate([]view.Field[ItemUse]{
		view.Text("Arm", func(u ItemUse) string { return u.Arm }),
		view.Text("Item", func(u ItemUse) string { return u.Item }),
		view.Figure("Reached the model", func(u ItemUse) string { return view.OutOf(u.Reached, u.Trials) }),
		view.Figure("Used in", func(u ItemUse) string {
			if u.idle() {
				return "never"
			}
			return view.OutOf(u.Used, u.Trials)
		}),
		view.Figure("Calls", func(u ItemUse) string { return strconv.Itoa(u.Calls) }),
	}, r.Toolbox), Notes: []string{"Counted over scored trials. A call uses a skill by loading it or naming its folder, and a file by naming its path."}}
}
