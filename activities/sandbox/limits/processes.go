package limits

import "time"

// shmDir is where a sandbox's files lie in memory.
const shmDir = "/dev/shm"

// pollSpacing limits polling a busy sandbox to a fiftieth of the time.
const pollSpacing = 50

// processWatch follows what a sandbox's processes hold: threads, open files and memory.
type processWatch struct {
	maxThreads, maxOpen int64
	memory              ceiling
	nextPoll            time.Time

	// What the last poll found.
	wait     time.Duration // until the next is needed
	activity string
	empty    bool // there was no process
	quiet    bool // no process had done anything since the previous poll
}

func newProcessWatch(limits Limits) *processWatch {
	return &processWatch{maxThreads: limits.Processes, maxOpen: thisHost().openFiles / hostShares, memory: ceiling{limit: limits.Memory}}
}

// scheduleFirstPoll is for a sandbox that had no processes until now.
func (w *processWatch) scheduleFirstPoll() {
	w.wait = timeToUse(w.memory.headroom(w.memory.tolerated), bytesPerSecond)
	w.nextPoll = time.Now().Add(w.wait)
}

func (w *processWatch) check(box Watched) (*violation, error) {
	began := time.Now()
	w.nextPoll = began.Add(w.wait)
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
		return &violation{
			Breach: Breach{"the limit of " + count(w.maxThreads) + " processes and threads", "Run fewer at once."},
			amount: held.threads, portion: func(p process) int64 { return p.estimate().threads },
		}, nil
	}
	open := openFilesOf(processes)
	if open.count > w.maxOpen {
		return &violation{
			Breach: Breach{"the limit of " + count(w.maxOpen) + " open files", "Close files once they are used."},
			amount: open.count, portion: func(p process) int64 { return int64(len(p.descriptors())) },
		}, nil
	}
	memory, err := memoryOf(box, held, open)
	if err == nil && memory > w.memory.currentLimit() {
		memory, err = memoryOf(box, sum(processes, process.measureMemory), open)
	}
	if err != nil {
		return nil, err
	}
	if w.memory.exceededBy(memory) {
		return &violation{
			Breach: Breach{"the memory limit of " + size(w.memory.limit), "Use less memory at once. Files in /dev/shm and shared memory segments count until they are removed."},
			amount: memory, portion: func(p process) int64 { held := p.estimate(); return held.private + held.shared },
		}, nil
	}
	w.wait = max(timeToUse(w.memory.headroom(memory), bytesPerSecond), min(pollSpacing*time.Since(began), longestWait))
	w.nextPoll = time.Now().Add(w.wait)
	return nil, nil
}

// afterStop tolerates the memory that stopping processes cannot free, such as files in /dev/shm.
func (w *processWatch) afterStop(box Watched) error {
	lasting, err := memoryOf(box, processUsage{}, openFiles{})
	w.memory.tolerate(lasting)
	w.activity, w.nextPoll = "", time.Now() // another command may be over the limit too
	return err
}

func sum(processes []process, measure func(process) processUsage) (total processUsage) {
	for _, p := range processes {
		one := measure(p)
		total = processUsage{total.threads + one.threads, total.private + one.private, total.shared + one.shared}
	}
	return total
}

func memoryOf(box Watched, held processUsage, open openFiles) (int64, error) {
	folder, _, err := spaceOf(box.Root + shmDir)
	if err != nil {
		return 0, err
	}
	segments, err := box.SegmentBytes()
	// What processes have mapped is often these same files and segments, so the two are not added.
	return held.private + max(held.shared, folder.capacity-folder.free+segments+open.memoryBytes), err
}
