package dump

import (
	"errors"
	"fmt"
)

// DamageError reports a part of an input that could not be read. An iterator
// that yields one goes on with the next intact message; any other error ends it.
type DamageError struct {
	File string
	// Offset is the byte at which the damage starts, or -1 when Place says where.
	Offset int64
	// Place is a position that users know better, such as "line 7" or "frame 12".
	Place string
	// Lost is the number of messages known to be lost here. Zero means none or unknown.
	Lost int
	// Err is the cause, with the remedy where there is one.
	Err error
}

func (e *DamageError) Error() string {
	where := e.File
	if e.Place != "" {
		where += ", " + e.Place
	}
	if e.Offset >= 0 {
		where += fmt.Sprintf(", offset %d", e.Offset)
	}
	return where + ": " + e.Err.Error()
}

func (e *DamageError) Unwrap() error { return e.Err }

// Finding is something worth an operator's attention, with its likely cause and next step.
type Finding struct {
	// Code is a stable lower-case name with hyphens, for scripts.
	Code     string `json:"code"`
	Messages int    `json:"messages"`
	Text     string `json:"text"`
}

// IsDamage says whether err is a [DamageError], after which reading can go on.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}
