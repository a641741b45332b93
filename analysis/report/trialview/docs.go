package trialview

import "github.com/nightlab-dev/nightlab/experiments/notebook"

// docs lists the passages that reached the model, and the relevant ones that did not.
func (p printer) docs(docs *notebook.Docs) {
	if docs == nil {
		return
	}
	p.line("\nPassages delivered: %d", len(docs.Passages))
	for _, passage := range docs.Passages {
		mark := ""
		if len(passage.Answers) > 0 {
			mark = " (relevant)"
		}
		p.line("  %s%s", passage.ID, mark)
	}
	for _, reference := range docs.Missed() {
		p.line("  not retrieved: %s", reference)
	}
}
