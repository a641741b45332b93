package view

import "time"

// Moment is a time that reads the same on every machine.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
