package experiments

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Forks reports whether the arm's trials branch off its control's. If the design
// forks but this arm has to run from the start, whyNot says why.
func (e Experiment) Forks(arm string) (forked bool, whyNot string) {
	own, found := e.Arm(arm)
	if !e.Design.Fork || !found || e.IsControl(own) {
		return false, ""
	}
	control, _ := e.Arm(e.Control)
	if keys := own.At(1).DifferingKeys(control); len(keys) > 0 {
		return false, "it differs from the control in " + strings.Join(keys, " and ")
	}
	if own.Agent.Outside() && own.FromTicket == 0 {
		return false, own.Agent.WhyNoFork()
	}
	return true, ""
}

// WhyNoFork says why an outside agent can be forked only between tickets.
func (a Agent) WhyNoFork() string {
	return fmt.Sprintf("its agent (%s) keeps the conversation in a process of its own, which cannot be copied in mid-ticket", a)
}

// At gives the settings with which the arm works a ticket, counted from 1.
func (a Arm) At(ticket int) Arm {
	if ticket < a.FromTicket && a.Earlier != nil {
		return *a.Earlier
	}
	return a
}

// DifferingKeys lists the settings, other than rules, in which two arms differ.
// Arms with no such difference behave the same until a rule fires.
func (a Arm) DifferingKeys(other Arm) []string {
	var keys []string
	for _, part := range []struct {
		key  string
		same bool
	}{
		{"agent", a.Agent == other.Agent && digest.Of(a.digested().Program) == digest.Of(other.digested().Program)},
		{"model", digest.Of(a.digested().Model) == digest.Of(other.digested().Model)},
		{"price", digest.Of(a.Model.statedPrice()) == digest.Of(other.Model.statedPrice())}, // an updated price table must not change which arms fork
		{"tools", slices.Equal(a.Tools, other.Tools)},
		{"prompt", a.Prompt == other.Prompt},
		{"instructions", digest.Of(a.Instructions) == digest.Of(other.Instructions)},
		{"notes", a.Notes == other.Notes},
		{"docs", digest.Of(a.Docs.digested()) == digest.Of(other.Docs.digested())},
		{"skills", slices.Equal(a.Toolbox.Skills, other.Toolbox.Skills)},
		{"files", digest.Of(a.Toolbox.Files) == digest.Of(other.Toolbox.Files)},
		{"commands", digest.Of(a.Toolbox.Commands) == digest.Of(other.Toolbox.Commands)},
		{"mcp", digest.Of(a.Toolbox.Servers) == digest.Of(other.Toolbox.Servers)},
		{"context", a.TrimContext == other.TrimContext},
		{"command_timeout", a.CommandTimeout == other.CommandTimeout},
	} {
		if !part.same {
			keys = append(keys, part.key)
		}
	}
	return keys
}

// LinkToControl gives each arm that starts at a later ticket the control's settings for those before it.
func (e *Experiment) LinkToControl() {
	for i, arm := range e.Arms {
		if arm.FromTicket > 0 {
			control, _ := e.Arm(e.FileControl(arm))
			e.Arms[i].Earlier = &control
		}
	}
}

// Branch is a hand-picked point in a stored trial.
type Branch struct {
	Trial    string `json:"trial"`
	Revision int    `json:"revision"` // of the plan that the trial was found in
	Ticket   int    `json:"ticket"`
	Turn     int    `json:"turn,omitempty"` // the last one kept; 0 for the ticket's start
}

// String says where in the trial the point is.
func (b Branch) String() string {
	if b.Turn == 0 {
		return fmt.Sprintf("at the start of ticket %d", b.Ticket)
	}
	return fmt.Sprintf("after turn %d of ticket %d", b.Turn, b.Ticket)
}
