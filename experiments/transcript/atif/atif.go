// Package atif reads and writes the Agent Trajectory Interchange Format.
package atif

import (
	"encoding/json"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// writtenVersion is the version that nightlab writes: the oldest that has embedded sub-agents.
const writtenVersion = "ATIF-v1.7"

const (
	fromSystem = "system"
	fromUser   = "user"
	fromAgent  = "agent"
)

// Trajectory is one document, ready to be encoded as JSON.
type Trajectory struct {
	Version   string            `json:"schema_version"`
	Session   string            `json:"session_id,omitempty"`
	ID        string            `json:"trajectory_id"`
	Agent     Agent             `json:"agent"`
	Steps     []step            `json:"steps"`
	Totals    totals            `json:"final_metrics,omitzero"`
	Subagents []Trajectory      `json:"subagent_trajectories,omitempty"`
	Extra     extra[ticketNote] `json:"extra,omitzero"`
}

// Agent says what produced a trajectory.
type Agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
}

type step struct {
	ID          int             `json:"step_id"`
	Source      string          `json:"source"`
	Message     string          `json:"message"`
	Reasoning   string          `json:"reasoning_content,omitempty"`
	Calls       []toolCall      `json:"tool_calls,omitempty"`
	Observation observation     `json:"observation,omitzero"`
	Metrics     metrics         `json:"metrics,omitzero"`
	Extra       extra[turnNote] `json:"extra,omitzero"`
}

type toolCall struct {
	ID        string          `json:"tool_call_id"`
	Function  string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	Call    string `json:"source_call_id"`
	Content string `json:"content"`
}

type metrics struct {
	Prompt     *int     `json:"prompt_tokens,omitempty"`
	Completion *int     `json:"completion_tokens,omitempty"`
	Cached     int      `json:"cached_tokens,omitempty"`
	Cost       *float64 `json:"cost_usd,omitempty"`
	Extra      struct {
		CacheWrite int `json:"cache_creation_input_tokens"`
	} `json:"extra,omitzero"`
}

type totals struct {
	Prompt     *int     `json:"total_prompt_tokens,omitempty"`
	Completion *int     `json:"total_completion_tokens,omitempty"`
	Cached     int      `json:"total_cached_tokens,omitempty"`
	Cost       *float64 `json:"total_cost_usd,omitempty"`
	Steps      int      `json:"total_steps"`
}

// extra holds what ATIF has no field for.
type extra[Note any] struct {
	Nightlab *Note `json:"nightlab"`
}

const notePath = "extra.nightlab"

// ticketNote holds the parts of a transcript that belong to no turn.
type ticketNote struct {
	Label
	Outcome transcript.Outcome `json:"outcome,omitempty"`
	Seconds *float64           `json:"seconds,omitempty"`
	Gaps    transcript.Gaps    `json:"gaps,omitzero"`
	Trims   []transcript.Trim  `json:"trims,omitempty"`
}

// Label identifies the ticket behind a trajectory that nightlab wrote.
type Label struct {
	Trial  string `json:"trial"`
	Task   string `json:"task"`
	Arm    string `json:"arm"`
	Ticket int    `json:"ticket"`
}

// turnNote holds the parts of a turn that an ATIF step has no field for.
type turnNote struct {
	transcript.Turn
	After int `json:"after,omitempty"` // for a turn of a side conversation
}

// reasoningExtra is how a turn's Extra holds reasoning as text.
type reasoningExtra struct {
	Reasoning string `json:"reasoning_content"`
}
