package experiments

import "github.com/nightlab-dev/nightlab/internal/filetree"

// Docs is the documentation that an arm's agent is given, and how.
type Docs struct {
	Tiers      []DocsTier `json:"tiers"`
	K          int        `json:"k,omitempty"` // passages from one search
	Deliver    Deliver    `json:"deliver"`
	Rule       string     `json:"rule,omitempty"`   // the rule whose first firing delivers the passages
	Search     string     `json:"search,omitempty"` // lexical, dense or hybrid
	Embeddings Embeddings `json:"embeddings,omitzero"`
}

// DocsTier is one weighted source of documentation. Its files are on the host, or in each task's sandbox.
type DocsTier struct {
	Weight  float64     `json:"weight"`
	Files   filetree.ID `json:"files,omitempty"`
	Sandbox []string    `json:"sandbox,omitempty"` // paths in the sandbox
	Command string      `json:"command,omitempty"` // prints more sandbox paths, one a line

	dir string // on the host, until Files is stored
}

// InSandbox reports whether the tier's files differ from task to task.
func (t DocsTier) InSandbox() bool { return len(t.Sandbox) > 0 || t.Command != "" }

// Embeddings is a model behind an OpenAI-compatible embeddings endpoint.
type Embeddings struct {
	URL    string `json:"url"`
	ID     string `json:"id"`
	KeyEnv string `json:"key_env,omitempty"`

	QueryPrefix    string `json:"query_prefix,omitempty"`
	DocumentPrefix string `json:"document_prefix,omitempty"`
}

// Deliver says when an agent gets passages, and how they are chosen.
type Deliver string

// The deliveries.
const (
	AtStart    Deliver = "start"  // search for the ticket's prompt, and send the results with it
	OnRule     Deliver = "rule"   // the same search, sent when a rule first fires
	AsTool     Deliver = "tool"   // the agent searches with a tool
	OracleDocs Deliver = "oracle" // send the passages that the task lists as relevant
)

func (d *Docs) digested() *Docs {
	if d == nil {
		return nil
	}
	keyless := *d
	keyless.Embeddings.KeyEnv = ""
	return &keyless
}
