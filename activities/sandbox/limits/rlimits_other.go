//go:build !linux

package limits

import "errors"

// Restrict needs Linux, as the native sandbox does.
func (Limits) Restrict(int) error { return errors.ErrUnsupported }
