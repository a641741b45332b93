package experiments

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

// TrialID names one attempt of one arm at one task.
type TrialID struct {
	Experiment string
	Task       string
	Arm        string
	Attempt    int
}

// String gives the form users type: EXPERIMENT/TASK/ARM/ATTEMPT.
func (id TrialID) String() string {
	return id.Experiment + "/" + id.Task + "/" + id.Arm + "/" + strconv.Itoa(id.Attempt)
}

// Block is one trial of each arm on one task.
type Block struct {
	Task    string
	Attempt int
}

// Blocks lists the experiment's blocks in launch order: one shuffled sweep of
// the tasks per attempt.
func (e Experiment) Blocks() []Block {
	var blocks []Block
	for attempt := 1; ; attempt++ {
		var names []string
		for _, task := range e.Tasks {
			if attempt <= task.Attempts {
				names = append(names, task.Name)
			}
		}
		if len(names) == 0 {
			return blocks
		}
		for _, name := range shuffled(names, fmt.Sprint(e.Seed, "/", attempt)) {
			blocks = append(blocks, Block{Task: name, Attempt: attempt})
		}
	}
}

// BlockCount is the length of Blocks.
func (e Experiment) BlockCount() int {
	count := 0
	for _, task := range e.Tasks {
		count += task.Attempts
	}
	return count
}

// TrialsOf lists a block's trials in launch order.
func (e Experiment) TrialsOf(block Block) []TrialID {
	trials := make([]TrialID, len(e.Arms))
	for i, arm := range shuffled(e.ArmNames(), fmt.Sprint(e.Seed, "/", block.Attempt, "/", block.Task)) {
		trials[i] = TrialID{Experiment: e.Name, Task: block.Task, Arm: arm, Attempt: block.Attempt}
	}
	return trials
}

// shuffled orders names by a keyed hash, so that adding or reordering names
// leaves the others in the same order.
func shuffled(names []string, key string) []string {
	rank := make(map[string]string, len(names))
	for _, name := range names {
		rank[name] = digest.Of(key + "/" + name)
	}
	return slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Or(strings.Compare(rank[a], rank[b]), strings.Compare(a, b))
	})
}
