// Package rules compiles conditions on a running conversation, and what to do when they hold.
package rules

import (
	"reflect"
	"slices"
)

// Facts is what an expression can see. Counts are per ticket, and times are in seconds.
type Facts struct {
	Ticket         int     `expr:"ticket"`
	Turn           int     `expr:"turn"`
	Calls          int     `expr:"calls"`
	Edits          int     `expr:"edits"`
	CallsSinceEdit int     `expr:"calls_since_edit"`
	DuplicateRate  float64 `expr:"duplicate_rate"`
	MaxRepeat      int     `expr:"max_repeat"`
	RepeatStreak   int     `expr:"repeat_streak"`
	IdleRepeats    int     `expr:"idle_repeats"`
	IdleStreak     int     `expr:"idle_streak"`
	Elapsed        float64 `expr:"elapsed"`
	TimeLeft       float64 `expr:"time_left"`
	TurnsLeft      int     `expr:"turns_left"`
	Cost           float64 `expr:"cost"`
	Tokens         int     `expr:"tokens"`
	Finishing      bool    `expr:"finishing"`
	Last           Call    `expr:"last"`
	Call           Call    `expr:"call"`

	// These are only ever asked about an expression's Patterns.
	Ran          func(pattern string) bool `expr:"ran"`
	RanSinceEdit func(pattern string) bool `expr:"ran_since_edit"`
}

// Call is a tool call as an expression sees it.
type Call struct {
	Tool      string `expr:"tool"`
	Arguments string `expr:"arguments"`
	Command   string `expr:"command"`
	Path      string `expr:"path"`
	ExitCode  int    `expr:"exit_code"`
	Output    string `expr:"output"`
}

// The variables that rest on each figure that may be unknown.
var (
	OnCost   = []string{"cost"}
	OnTokens = []string{"tokens"}
	OnTime   = []string{"elapsed", "time_left"}
	OnEdits  = []string{"edits", "calls_since_edit", "idle_repeats", "idle_streak", "ran_since_edit"}
	OnCalls  = []string{"calls", "duplicate_rate", "max_repeat", "repeat_streak", "finishing", "last", "call", "ran"}

	OnExitCodes = []string{"last.exit_code"}
)

var (
	variables  = NamesOf[Facts]()
	callFields = NamesOf[Call]()
)

// NamesOf lists what an expression calls the fields of a struct.
func NamesOf[Struct any]() []string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Struct]()) {
		names = append(names, field.Tag.Get("expr"))
	}
	return slices.Clip(names)
}
