package referee

import (
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Replay finds the first turn, counted from 1, at which a rule with this
// condition would have fired on a stored ticket. If the condition needs a
// figure that the transcript lacks, the error is ErrUnknown.
func Replay(t *transcript.Transcript, ticket int, budget tasks.Budget, condition *rules.Condition) (turn int, fired bool, err error) {
	// A condition on calls is judged only at a call, and such a transcript shows none.
	if t.Gaps.Calls && condition.Uses(rules.OnCalls...) {
		return 0, false, &Error{Turn: 1, Cause: checkKnown(condition.Needs, t)}
	}
	r := newReferee([]*rules.Compiled{{Needs: condition.Needs, Condition: condition}}, ticket, budget)
	for sofar := range t.Moments() {
		firings, err := r.Judge(sofar)
		if err != nil {
			return 0, false, err
		}
		if len(firings) > 0 {
			return len(sofar.Turns), true, nil
		}
	}
	return 0, false, nil
}
