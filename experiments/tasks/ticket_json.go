package tasks

import (
	"encoding/json"
	"unicode/utf8"
)

type plainTicket Ticket

// storedTicket keeps a patch that is not UTF-8, which a JSON string would corrupt.
type storedTicket struct {
	plainTicket
	SolutionBytes []byte `json:"solution_base64,omitempty"`
}

// MarshalJSON writes the ticket with every byte of its solution.
func (t Ticket) MarshalJSON() ([]byte, error) {
	stored := storedTicket{plainTicket: plainTicket(t)}
	if !utf8.ValidString(t.Solution) {
		stored.Solution, stored.SolutionBytes = "", []byte(t.Solution)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Ticket) UnmarshalJSON(text []byte) error {
	var stored storedTicket
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*t = Ticket(stored.plainTicket)
	t.Solution += string(stored.SolutionBytes)
	return nil
}
