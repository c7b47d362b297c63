// Package option lets a library's error say which option would help, and leaves
// the spelling to the caller: a Go program reads Options.Merge, and the command prints --merge.
package option

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Name is a field of a package's Options struct, as an argument of [Errorf].
type Name string

func (n Name) String() string { return "Options." + string(n) }

// Error is an error that names options.
type Error struct {
	format string
	args   []any
}

// Errorf is [fmt.Errorf] for a message with a [Name] among its arguments.
func Errorf(format string, args ...any) error {
	return &Error{format, args}
}

func (e *Error) Error() string { return e.Unwrap().Error() }

// Unwrap leads to the arguments that the format wraps with %w.
func (e *Error) Unwrap() error { return fmt.Errorf(e.format, e.args...) }

// Spell returns the message of any error, with each option that it names written by spell.
func Spell(err error, spell func(Name) string) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		text := err.Error()
		for _, part := range joined.Unwrap() {
			text = strings.Replace(text, part.Error(), Spell(part, spell), 1)
		}
		return text
	}
	if e, ok := err.(*Error); ok { //nolint:errorlint // The chain is walked one link at a time.
		args := slices.Clone(e.args)
		for i, arg := range args {
			if name, ok := arg.(Name); ok {
				args[i] = spell(name)
			}
		}
		return Spell(fmt.Errorf(e.format, args...), spell)
	}
	if cause := errors.Unwrap(err); cause != nil {
		return strings.Replace(err.Error(), cause.Error(), Spell(cause, spell), 1)
	}
	return err.Error()
}
