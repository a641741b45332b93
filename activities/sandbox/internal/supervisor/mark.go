package supervisor

// A command's processes carry its ID in their soft limit on file locks, above this base.
const markBase = 1 << 30

// CommandOf gives the ID of the Run or Attach that a process with this limit on
// file locks descends from, or 0 if the process has changed the limit.
func CommandOf(locks uint64) int {
	if locks < markBase || locks >= 2*markBase {
		return 0
	}
	return int(locks - markBase)
}
