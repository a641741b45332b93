package tasks

import (
	"fmt"
	"regexp"
	"strings"
)

const maxNameBytes = 100

var safeName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_ .,+=@()-]*$`)

// CheckName refuses a name of an experiment, task or arm that is unsafe as a
// file name or inside a trial's id.
func CheckName(name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("the name is over %d bytes long; shorten it", maxNameBytes)
	}
	if !safeName.MatchString(name) || strings.TrimRight(name, ". ") != name {
		return fmt.Errorf(`%q cannot be a name; use letters and digits, with "-", "_" or "." between them`, name)
	}
	return nil
}
