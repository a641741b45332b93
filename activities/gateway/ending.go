package gateway

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const pauseCorrection = "Your turn was paused. Carry on."

// unusableReply is a whole response that holds no reply to act on. It was paid for all the same.
type unusableReply struct {
	reason string
	ending providers.Ending
	charge transcript.Charge
}

func (e *unusableReply) Error() string {
	return fmt.Sprintf("its finish reason is %.80s", cmp.Or(e.reason, "missing"))
}

// ended applies a finish reason. Only one that is known to be good can end a
// ticket, but calls end none, so they need no reason.
func (r reply) ended(reason string) (reply, error) {
	switch ending := providers.Endings[strings.ToLower(reason)]; {
	case ending == providers.Broken && reason == "" && len(r.Calls) > 0:
	case ending == providers.Broken || ending == providers.NoContext:
		return reply{}, &unusableReply{reason, ending, r.Charge}
	case ending == providers.Paused && len(r.Calls) == 0:
		r.Correction = pauseCorrection
	default:
		r.cut, r.meantCall = ending == providers.Cut, ending == providers.Called
		r.Refused = r.Refused || ending == providers.Refused
	}
	return r, nil
}
