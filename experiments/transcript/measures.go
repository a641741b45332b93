package transcript

// Measures sums up a ticket or a trial.
type Measures struct {
	Turns         int      `json:"turns"`
	Calls         int      `json:"calls"`
	Edits         int      `json:"edits"`
	DuplicateRate float64  `json:"duplicate_rate"`
	InputTokens   int      `json:"input_tokens"`
	OutputTokens  int      `json:"output_tokens"`
	Cost          *float64 `json:"cost_usd"` // nil when unknown
	Seconds       float64  `json:"seconds"`  // agent time: no downtime, back-off or grading
	FormatFaults  int      `json:"format_faults,omitempty"`
	LostRequests  int      `json:"lost_requests,omitempty"` // sent, but cut off before a reply was stored

	// SilentTruncation says that reported prompt tokens stopped growing while the conversation grew.
	SilentTruncation bool `json:"silent_truncation,omitempty"`
}
