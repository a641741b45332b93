package limits

// ceiling is a limit on something that outlasts the command that made it, such
// as files. A sandbox that is over the limit is stopped again only if it grows
// further, so that it can run the commands that clean up.
type ceiling struct {
	limit   int64
	excused int64 // what the sandbox holds while it is over the limit, or else 0
}

// margin is the growth that is too small to matter, such as a service's log.
func (c *ceiling) margin() int64 { return c.limit / 32 }

// top is the most that the sandbox may hold now.
func (c *ceiling) top() int64 {
	if c.excused == 0 {
		return c.limit
	}
	return c.excused + c.margin()
}

// excuse accepts what the sandbox holds now.
func (c *ceiling) excuse(held int64) {
	c.excused = 0
	if held > c.limit {
		c.excused = held
	}
}

// passedBy also follows a sandbox that is cleaning up back down to its limit.
func (c *ceiling) passedBy(held int64) bool {
	c.excuse(min(c.excused, held))
	return held > c.top()
}

// room is how much more may come before another measurement is worth its cost.
func (c *ceiling) room(held int64) int64 { return max(c.top()-held, c.margin()) }
