package limits

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Watched is what a Watch needs of the sandbox that it watches.
type Watched struct {
	Root         string   // its root folder, as the host reaches it
	Dirs         []string // the host folders that it writes to
	Kill         func(command int) error
	SegmentBytes func() (int64, error) // the memory in its System V shared memory segments
}

// The wait until the next poll is the time needed to reach the nearest limit at these rates.
const (
	bytesPerSecond = 4 << 30
	filesPerSecond = 500_000

	shortestWait = 10 * time.Millisecond
	longestWait  = 500 * time.Millisecond
)

func timeToUse(room, perSecond int64) time.Duration {
	seconds := min(float64(room)/float64(perSecond), longestWait.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), shortestWait)
}

// Watch enforces the limits of one sandbox. It does nothing while the sandbox has
// no processes. Later commands have higher IDs. It is safe for concurrent use.
type Watch struct {
	box Watched

	mu         sync.Mutex
	disk       *diskWatch
	processes  *processWatch
	running    map[int]*Breach // by command; nil unless it was stopped
	unreported []Breach        // why commands were stopped after they had returned
	err        error           // for the next command that ends
	timer      *time.Timer     // nil while the sandbox has no processes
	closed     bool
}

// NewWatch begins to watch a sandbox that has run no command yet.
func NewWatch(box Watched, limits Limits) (*Watch, error) {
	disk, err := newDiskWatch(limits, box.Dirs)
	if err != nil {
		return nil, err
	}
	return &Watch{box: box, disk: disk, processes: newProcessWatch(limits), running: map[int]*Breach{}}, nil
}

// Begin is called as a command starts.
func (w *Watch) Begin(command int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[command] = nil
	if w.timer == nil {
		w.processes.scheduleFirstPoll()
		w.schedule()
	}
}

// End is called once a command has returned. It gives the limit that the command
// passed, or nil. An error is the host's fault, and may be ErrDiskTooFull.
func (w *Watch) End(command int) (*Breach, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disk.stale = true
	w.enforce(w.disk) // a command can write a lot between two polls
	breach, err := w.running[command], w.err
	delete(w.running, command)
	w.err = nil
	return breach, err
}

// Unreported gives the limits for which background processes were stopped since the last call.
func (w *Watch) Unreported() []Breach {
	w.mu.Lock()
	defer w.mu.Unlock()
	untold := w.unreported
	w.unreported = nil
	return untold
}

// CheckProcesses enforces the limits on processes without waiting for the next poll, and reports whether it stopped any.
func (w *Watch) CheckProcesses() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.enforce(w.processes)
}

// Close returns once no poll is under way.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *Watch) schedule() {
	w.timer = time.AfterFunc(max(min(w.disk.wait(), time.Until(w.processes.nextPoll)), shortestWait), w.poll)
}

func (w *Watch) poll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	idle := false
	if !time.Now().Before(w.processes.nextPoll) {
		w.enforce(w.processes)
		idle = w.processes.empty && len(w.running) == 0
		w.disk.stale = w.disk.stale || !w.processes.quiet
	}
	w.enforce(w.disk)
	w.timer = nil
	if !idle && !w.closed {
		w.schedule()
	}
}

// resource is a diskWatch or a processWatch.
type resource interface {
	check(Watched) (*violation, error)
	afterStop(Watched) error
}

// enforce stops a command if the resource is over its limit, and reports whether it did.
func (w *Watch) enforce(r resource) bool {
	if w.closed {
		return false
	}
	found, err := r.check(w.box)
	if found != nil {
		err = errors.Join(w.stop(found), r.afterStop(w.box))
	}
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("watch the sandbox's limits: %w", err)
	}
	return found != nil
}

func (w *Watch) stop(found *violation) error {
	processes, err := listProcesses(w.box.Root)
	if err != nil {
		return err
	}
	portions := map[int]int64{}
	for command := range w.running {
		portions[command] = 0
	}
	for _, p := range processes {
		var portion int64
		if found.portion != nil {
			portion = found.portion(p)
		}
		portions[p.command()] += portion
	}
	command := choose(portions, found.amount)
	switch _, running := w.running[command]; {
	case found.hostErr != nil:
		w.err = found.hostErr
	case running:
		w.running[command] = &found.Breach
	case !slices.Contains(w.unreported, found.Breach):
		w.unreported = append(w.unreported, found.Breach)
	}
	return w.box.Kill(command)
}

// choose picks the command with the largest portion, if that is over a quarter of
// the amount. Otherwise it picks the newest, which spares services that run quietly.
func choose(portions map[int]int64, amount int64) (command int) {
	commands := slices.Sorted(maps.Keys(portions))
	if len(commands) == 0 {
		return 0
	}
	command, most := commands[len(commands)-1], amount/4
	for _, candidate := range commands {
		if portions[candidate] > most {
			command, most = candidate, portions[candidate]
		}
	}
	return command
}
