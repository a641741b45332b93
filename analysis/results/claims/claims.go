// Package claims computes the standing of a lab's claims, and writes its notebook.
package claims

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Claim is a stored claim, judged by the evidence that the lab has now.
type Claim struct {
	notebook.Claim
	Standing analysis.ClaimStatus
	Why      string
	Scripted bool       // a scripted model is behind some evidence that counts
	Screened bool       // some evidence that counts covers only the tasks that history chose
	Evidence []Evidence // oldest first
}

// Claims are in the order that they were written.
type Claims []Claim

// Build judges every claim of the lab. Without claims, it opens no experiment.
func Build(lab *notebook.Lab) (Claims, error) {
	stored, err := lab.Claims()
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	opened, err := lab.Opened()
	if err != nil {
		return nil, err
	}
	all := lists.Map(stored, func(c notebook.Claim) Claim { return Claim{Claim: c} })
	tries := lab.Tries()
	for _, experiment := range opened {
		source := newSource(experiment, tries)
		for i := range all {
			if err := source.addEvidence(&all[i]); err != nil {
				return nil, err
			}
		}
	}
	for i := range all {
		all[i].judge()
	}
	return all, nil
}

func (c *Claim) judge() {
	slices.SortStableFunc(c.Evidence, func(a, b Evidence) int { return time.Time.Compare(a.began, b.began) })
	ownIsScripted := slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Experiment == c.Experiment && e.Scripted })
	for i, e := range c.Evidence {
		if e.LeftOut == "" && e.Scripted && !ownIsScripted && slices.ContainsFunc(c.Evidence, Evidence.isReal) {
			c.Evidence[i].LeftOut = "a script says nothing about a real model"
		}
	}
	leaveOutDuplicates(c.Evidence)
	var counted []analysis.ClaimEvidence
	for _, e := range c.Evidence {
		if e.LeftOut == "" {
			counted, c.Scripted = append(counted, e.oriented), c.Scripted || e.Scripted
			c.Screened = c.Screened || len(e.ScreenedOut) > 0
		}
	}
	c.Standing, c.Why = analysis.JudgeClaim(counted)
}

// Announce calls announce for each claim whose standing has changed, unless it is withdrawn.
// It records the change only afterwards, so a crash can repeat an announcement but cannot lose one.
func Announce(lab *notebook.Lab, announce func(Claim) error) error {
	all, err := Build(lab)
	if err != nil {
		return err
	}
	for _, c := range all {
		if c.Withdrawn != nil || c.lastAnnounced() == string(c.Standing) {
			continue
		}
		if err := announce(c); err != nil {
			return err
		}
		if err := lab.Announce(c.Number, string(c.Standing)); err != nil {
			return err
		}
	}
	return nil
}

func (c Claim) lastAnnounced() string {
	if len(c.Announced) == 0 {
		return ""
	}
	return c.Announced[len(c.Announced)-1].Standing
}
