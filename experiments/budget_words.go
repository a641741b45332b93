package experiments

import (
	"cmp"
	"fmt"
	"strings"
)

// Words names the limits that are set.
func (b Budget) Words() string {
	var limits []string
	if b.Cost > 0 {
		limits = append(limits, fmt.Sprintf("$%g", b.Cost))
	}
	if b.Time > 0 {
		limits = append(limits, b.Time.String())
	}
	return cmp.Or(strings.Join(limits, " and "), "no limit")
}
