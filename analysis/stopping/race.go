package stopping

import (
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Race picks the best of many arms. Once an arm leads, another goes on only while it could beat that one.
// The last one left wins if it is found better than the control. It then runs fresh blocks, which measure its gain.
//
// All arms take each block together, so the result does not depend on the order in which trials end.
type Race struct {
	Leader *ArmTest // nil while no arm may lead
	// The fresh blocks are those from Picked up to End. Both are 0 until the leader has won.
	Picked, End int
	Rivals      []*ArmTest // the arms that could still beat the leader; after Picked, those that the cap cut short

	monitor *Monitor
	next    int
	duels   map[*ArmTest]*sequential.Test // each rival against the leader
}

func (r *Race) wants(bet *ArmTest) bool {
	if r.Picked > 0 {
		return bet == r.Leader && r.next < r.End
	}
	return r.next < r.monitor.Blocks && (bet == r.Leader || slices.Contains(r.Rivals, bet))
}

// Beaten is the standing of an arm that was dropped because it was unlikely to beat a leader.
const Beaten sequential.State = "beaten"

// Standing is Beaten, or else the state of the arm's test against the control.
func (b *ArmTest) Standing() sequential.State {
	if b.BeatenBy != nil {
		return Beaten
	}
	return b.State()
}

// FreshBlocks is how many blocks measure a winner's gain: enough for a standard error of about half the effect.
func FreshBlocks(effect float64, maxBlocks int) int {
	return max(1, min(maxBlocks/4, int(math.Ceil(4*analysis.AssumedVariance/(effect*effect)))))
}

func (r *Race) advance() {
	m := r.monitor
	for {
		running := lists.Filter(m.Tests, r.wants)
		if len(running) == 0 || slices.ContainsFunc(running, func(bet *ArmTest) bool { return !m.ended(bet.Sides, r.next) }) {
			return
		}
		for _, bet := range running {
			if m.undecided(bet) {
				m.step(bet)
			}
			if bet.Used = r.next + 1; r.duels[bet] != nil {
				m.feed(r.duels[bet], Sides{Arm: bet.Arm, Control: r.Leader.Arm}, r.next, nil)
			}
		}
		if r.next++; r.Picked == 0 {
			r.narrow()
		}
	}
}

// narrow finds the leader, and drops the rivals that are out.
func (r *Race) narrow() {
	m := r.monitor
	if r.Leader != nil && !r.mayLead(r.Leader) {
		r.Leader, r.Rivals, r.duels = nil, append(r.Rivals, r.Leader), nil
	}
	for _, rival := range lists.Filter(r.Rivals, r.mayLead) {
		if r.Leader == nil || r.ahead(rival, r.Leader) {
			r.promote(rival)
		}
	}
	r.Rivals = slices.DeleteFunc(r.Rivals, func(rival *ArmTest) bool {
		inRace := rival.foundBetter() || m.undecided(rival)
		if inRace && r.Leader != nil && r.duels[rival].Futile() {
			rival.BeatenBy = r.Leader
		}
		return rival.BeatenBy != nil || !inRace
	})
	fresh := FreshBlocks(m.Design.Effect, m.Blocks)
	if r.Leader != nil && r.Leader.foundBetter() && (len(r.Rivals) == 0 || r.next >= m.Blocks-fresh) {
		r.Picked, r.End = r.next, min(m.Blocks, r.next+fresh)
	}
}

// mayLead holds for an arm that would be found better if it were the only one tested. Leading drops
// rivals and claims nothing, so it need not wait for the allowance for many arms.
func (r *Race) mayLead(bet *ArmTest) bool {
	return bet.foundBetter() || r.monitor.undecided(bet) && bet.worst.Evidence() >= bet.Design.Goal()/float64(bet.Design.Arms)
}

func (r *Race) ahead(bet, other *ArmTest) bool {
	if bet.foundBetter() != other.foundBetter() {
		return bet.foundBetter()
	}
	return r.mean(bet) > r.mean(other)
}

func (r *Race) mean(bet *ArmTest) float64 {
	var sum, trials float64
	for _, score := range r.monitor.Scores[bet.Arm][:r.next] {
		if score != invalid {
			sum, trials = sum+score, trials+1
		}
	}
	return sum / trials
}

// promote makes a rival the leader, and compares the others with it on all the blocks so far.
func (r *Race) promote(leader *ArmTest) {
	if r.Leader != nil {
		r.Rivals = append(r.Rivals, r.Leader)
	}
	r.Leader, r.Rivals = leader, slices.DeleteFunc(r.Rivals, func(rival *ArmTest) bool { return rival == leader })
	design := r.monitor.Design
	design.NeverStops = true
	r.duels = map[*ArmTest]*sequential.Test{}
	for _, rival := range r.Rivals {
		r.duels[rival] = sequential.New(design)
		for block := range r.next {
			r.monitor.feed(r.duels[rival], Sides{Arm: rival.Arm, Control: leader.Arm}, block, nil)
		}
	}
}

func (b *ArmTest) foundBetter() bool { return b.State() == sequential.Better && b.confirmed() }
