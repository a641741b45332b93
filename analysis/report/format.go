package report

import (
	"io"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
)

// Write writes the report. As CSV it has one row per arm.
func (r Report) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.Document, armFields, r.armRows())
}
