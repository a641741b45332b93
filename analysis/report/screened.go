package report

import (
	"fmt"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
)

// Screened says how history narrowed the question.
type Screened struct {
	Kept    int      `json:"tasks_kept"`
	LeftOut []string `json:"tasks_left_out"`
	Where   string   `json:"where,omitempty"`
	Effect  float64  `json:"effect_over_all_tasks"` // as the file has it
}

func buildScreened(e experiments.Experiment) *Screened {
	s := e.Screening
	return when(&Screened{Kept: len(e.Tasks), LeftOut: s.LeftOut, Where: s.Where, Effect: e.Design.Effect}, len(s.LeftOut) > 0)
}

// narrowing follows each verdict, so that neither is quoted without the other.
func (s *Screened) narrowing() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf(" This covers only the %s that history chose, and would miss a gain or harm on the %d left out (%s).",
		view.Plural(s.Kept, "task"), len(s.LeftOut), view.Some(s.LeftOut))
}
