package experiments

// History is what an experiment file can ask of the lab and its statistics.
type History interface {
	// Stored gives the named experiment as it was last stored, or the zero value.
	Stored(name string) (Experiment, error)
	// Tasks sums up other experiments' trials of each of the experiment's tasks, by name.
	Tasks(experiment Experiment) (map[string]TaskHistory, error)
	// MaxBlocks is the cap of a sequential experiment that sets no attempts.
	MaxBlocks(experiment Experiment) int
}

// Screening is how history chose an experiment's tasks, and that history as it
// was first seen. It is stored, so that later trials cannot change the choice.
type Screening struct {
	Where string                 `json:"where"` // empty unless the condition uses history
	Seen  map[string]TaskHistory `json:"seen"`  // by task, chosen or not

	LeftOut       []string `json:"left_out,omitempty"`      // by the condition or by design.screen
	Uninformative []string `json:"uninformative,omitempty"` // by design.screen
}

// TaskHistory sums up a task's earlier trials.
type TaskHistory struct {
	Trials   int      `json:"trials"`
	Sum      float64  `json:"sum,omitempty"` // of their scores
	PassRate *float64 `json:"pass_rate"`     // nil without trials
	Label    string   `json:"label"`
}
