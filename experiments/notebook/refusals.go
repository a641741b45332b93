package notebook

import (
	"fmt"
)

// Refusal is a host that a sandbox tried to reach and was not allowed to.
type Refusal struct {
	Host string `json:"host"`
	Why  string `json:"why"`
}

func (s *Slot) refusals(ticket int) series[Refusal] {
	return series[Refusal]{prefix: s.workDir().join(fmt.Sprintf("refused-%d-", ticket))}
}

// AddRefusal stores a refusal at once, so that it outlives a crash.
func (s *Slot) AddRefusal(ticket int, refusal Refusal) error { return s.refusals(ticket).add(refusal) }

// Refusals lists the distinct refusals of a ticket's agent, oldest first.
func (s *Slot) Refusals(ticket int) (distinct []Refusal, err error) {
	all, err := s.refusals(ticket).all()
	seen := map[Refusal]bool{}
	for _, refusal := range all {
		if !seen[refusal] {
			distinct, seen[refusal] = append(distinct, refusal), true
		}
	}
	return distinct, err
}
