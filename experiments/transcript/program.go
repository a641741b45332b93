package transcript

// Program is the process of an outside agent.
type Program struct {
	Version  string `json:"version"`             // with the agent's name
	ExitCode *int   `json:"exit_code,omitempty"` // nil unless it ended by itself
	Output   string `json:"output,omitempty"`    // the last that it printed
}

// Program stores what is known so far of the outside agent's process.
func (j *Journal) Program(program Program) error {
	return j.append(event{Kind: kindProgram, Program: program}, 0)
}
