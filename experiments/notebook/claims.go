package notebook

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ClaimArm is one of the two arms of a claim, as it was when the claim was written.
type ClaimArm struct {
	Name   string `json:"name"`
	Digest string `json:"digest,omitempty"` // empty for an imported arm, which is only a name
}

// Claim ties a sentence to a comparison and a direction. Whether the evidence supports it is computed each time, and not stored.
type Claim struct {
	Text       string    `json:"text"`
	Experiment string    `json:"experiment"`
	Arm        ClaimArm  `json:"arm"`
	Control    ClaimArm  `json:"control"`
	Direction  string    `json:"direction"` // better or worse, for the arm
	Recorded   time.Time `json:"recorded"`

	Number    int            `json:"-"` // from 1
	Withdrawn *Withdrawal    `json:"-"`
	Announced []Announcement `json:"-"` // oldest first
}

// Withdrawal takes a claim back, without deleting it.
type Withdrawal struct {
	Claim    int       `json:"claim"`
	Reason   string    `json:"reason,omitempty"`
	Recorded time.Time `json:"recorded"`
}

// Announcement is a standing that the user was told of. It is stored only so that the next change can be noticed.
type Announcement struct {
	Claim    int       `json:"claim"`
	Standing string    `json:"standing"`
	Recorded time.Time `json:"recorded"`
}

// Claims lists the lab's claims, oldest first, withdrawn ones too.
func (l *Lab) Claims() ([]Claim, error) {
	claims, err := entries[Claim](l, "claim").All(l.ctx)
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	withdrawals, err := entries[Withdrawal](l, "withdrawal").All(l.ctx)
	if err != nil {
		return nil, err
	}
	announcements, err := entries[Announcement](l, "announcement").All(l.ctx)
	withdrawn, announced := map[int]*Withdrawal{}, map[int][]Announcement{}
	for _, one := range withdrawals {
		withdrawn[one.Claim] = &one
	}
	for _, one := range announcements {
		announced[one.Claim] = append(announced[one.Claim], one)
	}
	for i := range claims {
		claims[i].Number, claims[i].Withdrawn, claims[i].Announced = i+1, withdrawn[i+1], announced[i+1]
	}
	return claims, err
}

// AddClaim stores a claim about an arm against the control, unless the same one is in force.
// The arm may be left empty if there is only one besides the control.
func (e *Experiment) AddClaim(text, arm, direction string) (Claim, error) {
	claim, err := e.draftClaim(text, arm, direction)
	if err != nil {
		return claim, err
	}
	same := func(c Claim) bool {
		return c.Withdrawn == nil && c.Text == claim.Text && c.Experiment == claim.Experiment &&
			c.Arm == claim.Arm && c.Control == claim.Control && c.Direction == claim.Direction
	}
	for {
		claims, err := e.Lab.Claims()
		if err != nil {
			return claim, err
		}
		if i := slices.IndexFunc(claims, same); i >= 0 {
			return claims[i], nil
		}
		if err := store.WriteFirst(e.Lab.ctx, entries[Claim](e.Lab, "claim").Path(len(claims)+1), claim); err != nil {
			return claim, err
		}
	}
}

func (e *Experiment) draftClaim(text, name, direction string) (claim Claim, err error) {
	planned := e.Plan.Experiment.WithoutRepeats()
	if repeat, found := e.Plan.Experiment.Arm(name); found {
		name = repeat.Original()
	}
	compared := lists.Map(planned.Compared(), func(arm experiments.Arm) string { return arm.Name })
	if name == "" && len(compared) == 1 {
		name = compared[0]
	}
	named, found := planned.Arm(name)
	switch {
	case planned.Branch != nil:
		return claim, badinput.Errorf("%s holds hand-picked forks, which are no evidence; write a note on it instead", e.Name())
	case direction != "better" && direction != "worse":
		return claim, badinput.Errorf("--direction is better or worse, not %q", direction)
	case name == "" || found && !slices.Contains(compared, name):
		return claim, badinput.Errorf("use --arm to name an arm of %s other than the control, %s; %s", e.Name(), planned.FileControl(named), listNames(compared))
	}
	arm, err := e.armNamed(name)
	if err != nil {
		return claim, err
	}
	control, _ := planned.Arm(planned.FileControl(arm))
	claim = Claim{Experiment: e.Name(), Arm: e.claimArm(arm), Control: e.claimArm(control), Direction: direction, Recorded: time.Now().UTC()}
	claim.Text, err = cleanText("claim", text)
	return claim, err
}

func (e *Experiment) claimArm(arm experiments.Arm) ClaimArm {
	if e.Imported() {
		return ClaimArm{Name: arm.Name}
	}
	return ClaimArm{Name: arm.Name, Digest: arm.Digest()}
}

// ArmsOf finds a claim's two arms in this experiment: by digest, or by name if either experiment was imported.
func (e *Experiment) ArmsOf(claim Claim) (arm, control string, found bool) {
	arm, control = e.findArm(claim.Arm, claim), e.findArm(claim.Control, claim)
	return arm, control, arm != "" && control != "" && arm != control && e.Plan.Experiment.Branch == nil
}

func (e *Experiment) findArm(wanted ClaimArm, claim Claim) string {
	// Only their names tell two identical arms apart.
	byName := e.Imported() || claim.Arm.Digest == claim.Control.Digest
	if own, has := e.Plan.Experiment.Arm(wanted.Name); has && (own.Digest() == wanted.Digest || e.Imported() || wanted.Digest == "") {
		return wanted.Name
	}
	for _, arm := range e.Plan.Experiment.Settings() {
		if !byName && arm.Digest() == wanted.Digest {
			return arm.Name
		}
	}
	return ""
}

// Withdraw takes a claim back. Doing so again changes nothing.
func (l *Lab) Withdraw(number int, reason string) error {
	claims, err := l.Claims()
	if err != nil {
		return err
	}
	if number < 1 || number > len(claims) {
		return badinput.Errorf("the lab has no claim %d; `nightlab claim` lists them", number)
	}
	if reason != "" {
		reason, err = cleanText("reason", reason)
	}
	if err != nil || claims[number-1].Withdrawn != nil {
		return err
	}
	return entries[Withdrawal](l, "withdrawal").Add(l.ctx, Withdrawal{Claim: number, Reason: reason, Recorded: time.Now().UTC()})
}

// Announce records that the user was told of a claim's standing.
func (l *Lab) Announce(claim int, standing string) error {
	return entries[Announcement](l, "announcement").Add(l.ctx, Announcement{Claim: claim, Standing: standing, Recorded: time.Now().UTC()})
}
