package sequential

import (
	"encoding/json"
	"fmt"
	"math"
)

// record is all that a test's state follows from.
type record struct {
	Design      Design    `json:"design"`
	Tasks       []int     `json:"tasks"`
	Differences []float64 `json:"differences"`
}

// MarshalJSON writes the design and the blocks.
func (t Test) MarshalJSON() ([]byte, error) { return json.Marshal(t.record) }

// UnmarshalJSON replays what MarshalJSON wrote.
func (t *Test) UnmarshalJSON(data []byte) error {
	var saved record
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	if saved.Design.Tasks < 0 || len(saved.Tasks) != len(saved.Differences) {
		return fmt.Errorf("a saved sequential test of %d tasks has %d blocks and %d differences", saved.Design.Tasks, len(saved.Tasks), len(saved.Differences))
	}
	*t = *New(saved.Design)
	for i, task := range saved.Tasks {
		if task < 0 || task >= saved.Design.Tasks || math.Abs(saved.Differences[i]) > 1 {
			return fmt.Errorf("block %d of a saved sequential test is out of range", i+1)
		}
		t.Add(task, saved.Differences[i])
	}
	return nil
}
