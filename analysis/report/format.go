package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// Format is a way of writing results.
type Format string

// The formats.
const (
	Terminal Format = "table"
	Markdown Format = "markdown"
	JSON     Format = "json"
	CSV      Format = "csv"
)

// ParseFormat reads a format's name.
func ParseFormat(name string) (Format, error) {
	if format := Format(name); slices.Contains([]Format{Terminal, Markdown, JSON, CSV}, format) {
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q: use table, markdown, json or csv", name)
}

// Write writes the report. As CSV it has one row per arm.
func (r Report) Write(w io.Writer, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, r)
	case CSV:
		return writeCSV(w, armFields, r.armRows())
	}
	return r.Document().Write(w, format)
}

func writeJSON[Value any](w io.Writer, value Value) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
