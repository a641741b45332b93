package report

// decide adds what follows from the rest of the report.
func (r *Report) decide() {
	for i := range r.Arms {
		if arm, rate := &r.Arms[i], r.passRate(i); rate > 0 && arm.Use.Cost != nil {
			arm.CostPerPass = new(*arm.Use.Cost / rate)
		}
	}
}

// passRate weighs every task the same, as an arm's mean cost does.
func (r Report) passRate(arm int) (rate float64) {
	for _, task := range r.Tasks {
		if cell := task.Arms[arm]; cell.Scored() > 0 {
			rate += float64(cell.Passed) / float64(cell.Scored()*r.Arms[arm].Tasks)
		}
	}
	return rate
}
