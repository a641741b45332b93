package limits

import "time"

// sharedFolder is where a sandbox's files lie in memory.
const sharedFolder = "/dev/shm"

// lookSpacing keeps the looks at a busy sandbox to a fiftieth of the time.
const lookSpacing = 50

// processWatch follows what a sandbox's processes hold: threads, open files and memory.
type processWatch struct {
	maxThreads, maxOpen int64
	memory              ceiling
	nextLook            time.Time

	// What the last look found.
	wait     time.Duration // until the next is needed
	activity string
	empty    bool // there was no process
	quiet    bool // none had done anything since the look before
}

func newProcessWatch(limits Limits) *processWatch {
	return &processWatch{maxThreads: limits.Processes, maxOpen: thisHost().openFiles / hostShares, memory: ceiling{limit: limits.Memory}}
}

// expect plans the first look at a sandbox that had no processes.
func (w *processWatch) expect() {
	w.wait = timeToUse(w.memory.room(w.memory.excused), bytesPerSecond)
	w.nextLook = time.Now().Add(w.wait)
}

func (w *processWatch) check(box Sandbox) (*finding, error) {
	began := time.Now()
	w.nextLook = began.Add(w.wait)
	processes, err := listProcesses(box.Root)
	if err != nil {
		return nil, err
	}
	activity := activityOf(processes)
	w.activity, w.empty, w.quiet = activity, len(processes) == 0, activity == w.activity
	if w.quiet {
		return nil, nil
	}
	held := sum(processes, process.estimate)
	if held.threads > w.maxThreads {
		return &finding{
			Breach: Breach{"the limit of " + count(w.maxThreads) + " processes and threads", "Run fewer at once."},
			amount: held.threads, portion: func(p process) int64 { return p.estimate().threads },
		}, nil
	}
	open := openFilesOf(processes)
	if open.count > w.maxOpen {
		return &finding{
			Breach: Breach{"the limit of " + count(w.maxOpen) + " open files", "Close files once they are used."},
			amount: open.count, portion: func(p process) int64 { return int64(len(p.descriptors())) },
		}, nil
	}
	memory, err := memoryOf(box, held, open)
	if err == nil && memory > w.memory.top() {
		memory, err = memoryOf(box, sum(processes, process.measureMemory), open)
	}
	if err != nil {
		return nil, err
	}
	if w.memory.passedBy(memory) {
		return &finding{
			Breach: Breach{"the memory limit of " + size(w.memory.limit), "Use less memory at once. Files in /dev/shm and shared memory segments count until they are removed."},
			amount: memory, portion: func(p process) int64 { held := p.estimate(); return held.private + held.shared },
		}, nil
	}
	w.wait = max(timeToUse(w.memory.room(memory), bytesPerSecond), min(lookSpacing*time.Since(began), longestWait))
	w.nextLook = time.Now().Add(w.wait)
	return nil, nil
}

// accept excuses the memory that stopping processes cannot free.
func (w *processWatch) accept(box Sandbox) error {
	lasting, err := memoryOf(box, footprint{}, openFiles{})
	w.memory.excuse(lasting)
	w.activity, w.nextLook = "", time.Now() // another command may be over the limit too
	return err
}

func sum(processes []process, measure func(process) footprint) (total footprint) {
	for _, p := range processes {
		one := measure(p)
		total = footprint{total.threads + one.threads, total.private + one.private, total.shared + one.shared}
	}
	return total
}

func memoryOf(box Sandbox, held footprint, open openFiles) (int64, error) {
	folder, _, err := spaceOf(box.Root + sharedFolder)
	if err != nil {
		return 0, err
	}
	segments, err := box.SegmentBytes()
	// What processes have mapped is often these same files and segments, so the two are not added.
	return held.private + max(held.shared, folder.capacity-folder.free+segments+open.memoryBytes), err
}
