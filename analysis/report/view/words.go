package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Plural counts a regular noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Words turns a name such as time_limit into prose.
func Words[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", " ") }

// Brief puts a message on one line, and keeps a pasted log from burying the report.
func Brief(message string) string { return safetext.Brief(message, 300) }

// TestState words the state of a sequential test.
func TestState(state string) string {
	if state == "continue" {
		return "undecided"
	}
	return Words(state)
}

// ScriptedNote goes with every result that comes from a scripted model.
const ScriptedNote = "Scripted model: the replies came from a script, so these results say nothing about a real model."

// Some lists names, and counts the rest of a list too long to read.
func Some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Versioned tells apart things of one name by the start of their digests.
func Versioned(name, digest string) string { return fmt.Sprintf("%s@%.8s", name, digest) }

// Moment is a time that reads the same on every machine.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
