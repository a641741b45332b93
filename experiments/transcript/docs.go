package transcript

import "slices"

// DocsChange names passages of documentation among the changes that can be delivered.
const DocsChange = "docs"

// Passage names a piece of documentation that was given to the model.
type Passage struct {
	ID      string   `json:"id"`                // FILE#HEADING
	Answers []string `json:"answers,omitempty"` // the ticket's relevant references that it matches
}

// Excerpts is a set of passages, and the text in which the model receives them.
type Excerpts struct {
	Text     string    `json:"text,omitempty"`
	Passages []Passage `json:"passages,omitempty"`
}

// StoreDocs stores, before Start, the passages to send with the prompt or with a rule's message.
func (j *Journal) StoreDocs(handout Excerpts) error {
	return j.append(event{Kind: kindDocs, Docs: &handout}, 0)
}

// PassagesDelivered lists, in order of arrival, the passages in requests that the model answered.
func (t *Transcript) PassagesDelivered() []Passage {
	var all []Passage
	for i, turn := range t.Turns {
		if !slices.Contains(turn.Delivered, DocsChange) {
			continue
		}
		if t.Docs != nil { // an arm has these or a search tool, never both
			return t.Docs.Passages
		}
		for _, call := range t.Turns[max(i-1, 0)].Calls {
			if call.Result != nil {
				all = append(all, call.Result.Passages...)
			}
		}
	}
	return all
}
