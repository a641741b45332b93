package sequential

// forecast predicts how far a task's difference lies from the mean over tasks. Real arms win on
// some tasks and lose on others, and a sweep cancels that part of the variance.
type forecast struct {
	tasks []taskRecord
	// The regression of differences on offsets, which learns whether tasks differ at all.
	products, squares float64
}

type taskRecord struct {
	sum, blocks float64
	offset      float64 // from earlier sweeps; the offsets sum to zero
	visited     bool    // in this sweep
}

// startSweep reports whether this task opens a new sweep, and if so renews the offsets.
// Going by repeats rather than by counting allows for blocks that were left out.
func (f *forecast) startSweep(task int) bool {
	if !f.tasks[task].visited {
		return false
	}
	var total float64
	for _, t := range f.tasks {
		total += t.shrunkMean()
	}
	for i := range f.tasks {
		t := &f.tasks[i]
		t.offset, t.visited = t.shrunkMean()-total/float64(len(f.tasks)), false
	}
	return true
}

func (f *forecast) predict(task int) float64 {
	return f.tasks[task].offset * clamp(f.products/(1+f.squares), 0, 1)
}

func (f *forecast) learn(task int, difference float64) {
	t := &f.tasks[task]
	f.products += t.offset * difference
	f.squares += t.offset * t.offset
	t.sum += difference
	t.blocks++
	t.visited = true
}

// shrunkMean counts one imaginary tie.
func (t taskRecord) shrunkMean() float64 { return t.sum / (t.blocks + 1) }
