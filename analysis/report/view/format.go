// Package view lays results out for terminals, Markdown, JSON and CSV.
package view

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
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

// Write writes a result in any format: as JSON the value itself, as CSV its rows, and otherwise its document.
func Write[Value, Row any](w io.Writer, format Format, value Value, document func() Document, fields []Field[Row], rows []Row) error {
	switch format {
	case JSON:
		return WriteJSON(w, value)
	case CSV:
		return WriteCSV(w, fields, rows)
	}
	return document().Write(w, format)
}

// WriteJSON writes value, indented.
func WriteJSON[Value any](w io.Writer, value Value) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteCSV always writes every column. An empty cell is unknown, or does not apply.
func WriteCSV[Row any](w io.Writer, fields []Field[Row], rows []Row) error {
	header := lists.Map(fields, func(f Field[Row]) string { return f.title })
	records := lists.Map(rows, func(row Row) []string {
		return lists.Map(fields, func(f Field[Row]) string {
			if f.kind == FigureKind {
				return f.cell(row)
			}
			return safetext.Spreadsheet(f.cell(row))
		})
	})
	return csv.NewWriter(w).WriteAll(append([][]string{header}, records...))
}
