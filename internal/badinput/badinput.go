// Package badinput marks the errors that users can fix by changing what they typed.
package badinput

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Errorf is fmt.Errorf for bad input. The message should name the fix.
func Errorf(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...)}
}

// Is reports whether err comes from Errorf.
func Is(err error) bool {
	return errors.As(err, new(marked))
}
