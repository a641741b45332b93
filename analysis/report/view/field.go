package view

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Field is a column together with the way to fill it from a row's value.
type Field[Row any] struct {
	title string
	kind  Kind
	cell  func(Row) string
}

// Tabulate leaves out the columns that have nothing to show.
func Tabulate[Row any](fields []Field[Row], rows []Row) Table {
	fields = lists.Filter(fields, func(f Field[Row]) bool {
		return slices.ContainsFunc(rows, func(row Row) bool { return f.cell(row) != "" })
	})
	return Table{
		Columns: lists.Map(fields, func(f Field[Row]) Column { return Column{Title: f.title, Kind: f.kind} }),
		Rows: lists.Map(rows, func(row Row) []string {
			return lists.Map(fields, func(f Field[Row]) string { return f.cell(row) })
		}),
	}
}

// Text is a column whose cells may be wrapped.
func Text[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{title: title, kind: TextKind, cell: cell}
}

// Figure is a column that is aligned right, and never wrapped.
func Figure[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{title: title, kind: FigureKind, cell: cell}
}

// ID is a column that is never wrapped, since people copy it.
func ID[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{title: title, kind: IDKind, cell: cell}
}
