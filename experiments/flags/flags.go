// Package flags points out how an agent went about a ticket. Flags are a pure
// function of a transcript, file changes and check results, and never change a score.
package flags

// Flag is one piece of evidence. A ticket may hold several under one name.
type Flag struct {
	Name   string `json:"name"`
	Turn   int    `json:"turn,omitempty"` // from 1; 0 if no turn shows it
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Suite is a run of the project's own tests on what a ticket left.
type Suite struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	Broke   bool   `json:"broke,omitempty"`  // it failed, and had passed before the ticket
	Output  string `json:"output,omitempty"` // of a failure
	Fault   string `json:"fault,omitempty"`  // why there is no verdict
}
