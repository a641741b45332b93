package gateway

import (
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// costOf prices a reply, or returns nil if that cannot be done. Only OpenRouter's own figure is known to be in dollars.
func costOf(model experiments.Model, charge transcript.Charge) *float64 {
	switch price := model.Price; {
	case model.Provider == experiments.OpenRouter && charge.Cost != nil:
		return charge.Cost
	case price == nil:
		return nil
	case price.Free():
		return new(0.0)
	case charge.Usage == nil:
		return nil
	}
	return model.Price.During(time.Now()).Of(*charge.Usage)
}
