package analysis

// Passes counts one task's scored trials, and those of them that passed.
type Passes struct{ Trials, Passed int }

// PassK says what k attempts at a task achieve, as a mean over tasks.
type PassK struct {
	K     int     `json:"k"`
	Tasks int     `json:"tasks"`      // those with k trials or more
	Any   float64 `json:"pass_at_k"`  // the chance that at least one passes
	All   float64 `json:"pass_hat_k"` // the chance that all do
}

// PassKs covers every k from 1 to the most trials that a task has. It holds
// only if the number of trials did not depend on their results.
func PassKs(tasks []Passes) []PassK {
	all := []PassK{}
	for _, task := range tasks {
		none, every := 1.0, 1.0
		for drawn := range task.Trials {
			if drawn == len(all) {
				all = append(all, PassK{K: drawn + 1})
			}
			left := float64(task.Trials - drawn)
			none *= float64(max(0, task.Trials-task.Passed-drawn)) / left
			every *= float64(max(0, task.Passed-drawn)) / left
			all[drawn].Tasks++
			all[drawn].Any += 1 - none
			all[drawn].All += every
		}
	}
	for i := range all {
		all[i].Any /= float64(all[i].Tasks)
		all[i].All /= float64(all[i].Tasks)
	}
	return all
}
