package rules

import (
	"errors"
	"fmt"

	exprfile "github.com/expr-lang/expr/file"
)

// Error is a mistake at one place in an expression or a message.
type Error struct {
	Key     string // of the rule, when there is one: when, say or deny
	Offset  int    // in characters, from 0
	Problem string // what is wrong; the fix
}

func (e *Error) Error() string { return fmt.Sprintf("at column %d: %s", e.Offset+1, e.Problem) }

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

// Locate gives the place of an error from compiling or running an expr condition.
func Locate(err error) *Error {
	if located, ok := errors.AsType[*Error](err); ok {
		return located
	}
	if located, ok := errors.AsType[*exprfile.Error](err); ok {
		return errorAt(located.From, "%s", located.Message)
	}
	return errorAt(0, "this is not true or false")
}

// Fix adds advice to the problem.
func (e *Error) Fix(advice string) *Error {
	e.Problem += "; " + advice
	return e
}
