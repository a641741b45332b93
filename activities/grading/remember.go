package grading

import (
	"errors"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// finding lets trials that need the same fact about a task share the work of finding it.
var finding singleflight.Group

var errInDoubt = errors.New("not to be remembered")

// remember finds a fact about the ticket the first time only. One that rests on a
// run that hung or was killed is found again next time, since the host may have caused that.
func remember[Fact any](g grader, kind string, find func(grader) (Fact, error)) (Fact, error) {
	key := g.key()
	found, err, _ := finding.Do(kind+key, func() (any, error) {
		return notebook.MemoOf[Fact](g.host.Lab(), kind).Get(key, func() (Fact, error) {
			finder := g
			finder.inDoubt = new(bool)
			fact, err := find(finder)
			if err == nil && *finder.inDoubt {
				err = errInDoubt
			}
			return fact, err
		})
	})
	if errors.Is(err, errInDoubt) {
		*g.inDoubt, err = true, nil
	}
	return found.(Fact), err
}
