package transcript

// Trim is how much of the history is left out of requests, so that it fits the
// model's context. The transcript itself keeps everything.
type Trim struct {
	After   int `json:"after"`   // the turn after which the context was full
	Outputs int `json:"outputs"` // so many of the first turns go without their tool output
	Turns   int `json:"turns"`   // so many of the first turns are left out
}

// Trim stores what is left out of the requests to come.
func (j *Journal) Trim(trim Trim) error { return j.append(event{Kind: kindTrim, Trim: trim}, 0) }

// Trimmed is the trim in force, which is zero if there has been none.
func (t *Transcript) Trimmed() Trim {
	if len(t.Trims) == 0 {
		return Trim{}
	}
	return t.Trims[len(t.Trims)-1]
}
