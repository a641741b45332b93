package experiments

import "github.com/nightlab-dev/nightlab/internal/filetree"

// Docs is the documentation that an arm's agent is given, and how.
type Docs struct {
	Tiers      []Tier     `json:"tiers"`
	K          int        `json:"k,omitempty"` // passages from one search
	Deliver    Deliver    `json:"deliver"`
	Rule       string     `json:"rule,omitempty"`   // whose first firing delivers them
	Search     string     `json:"search,omitempty"` // lexical, dense or hybrid
	Embeddings Embeddings `json:"embeddings,omitzero"`
}

// Tier is one part of a corpus. Its files are on the host, or in each task's sandbox.
type Tier struct {
	Weight  float64     `json:"weight"`
	Files   filetree.ID `json:"files,omitempty"`
	Sandbox []string    `json:"sandbox,omitempty"` // paths there
	Command string      `json:"command,omitempty"` // prints such paths, one a line

	dir string // on the host, until Files is stored
}

// InSandbox reports whether the tier's files differ from task to task.
func (t Tier) InSandbox() bool { return len(t.Sandbox) > 0 || t.Command != "" }

// Embeddings is a model behind an OpenAI-compatible embeddings endpoint.
type Embeddings struct {
	URL    string `json:"url"`
	ID     string `json:"id"`
	KeyEnv string `json:"key_env,omitempty"`

	QueryPrefix    string `json:"query_prefix,omitempty"`
	DocumentPrefix string `json:"document_prefix,omitempty"`
}

// Deliver says when an agent gets passages, and which.
type Deliver string

// The deliveries.
const (
	AtStart    Deliver = "start"  // those found for the ticket, with it
	OnRule     Deliver = "rule"   // the same, when a rule first fires
	AsTool     Deliver = "tool"   // those found for the agent's own queries
	OracleDocs Deliver = "oracle" // those that the task names as relevant, with the ticket
)

func (d *Docs) digested() *Docs {
	if d == nil {
		return nil
	}
	keyless := *d
	keyless.Embeddings.KeyEnv = ""
	return &keyless
}
