package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Tiny keys and values take many times their own size in memory. maxNestedValues
// leaves room for the most properties that a WebLogic message may have.
const (
	maxMembers      = 10_000
	maxNestedValues = 1_000_000
)

var (
	errNotObject = errors.New(`this is not a JSON object; write each message as one, such as {"body":"aGk="}`)
	errManyKeys  = fmt.Errorf("the record has more than the limit of %d keys; remove some, or nest them under one", maxMembers)
)

// syntaxError has encoding/json say what is wrong with a record.
func syntaxError(record []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(record, new(struct{})))
	if !ok || record[0] != '{' {
		return errNotObject
	}
	advice := "correct or remove the record"
	switch text := syntax.Error(); {
	case strings.Contains(text, "escape"):
		advice = "write each backslash twice"
	case strings.Contains(text, "unexpected end"):
		advice = "the line was cut short, or the record runs over several lines; put each whole record on one line"
	}
	return fmt.Errorf("invalid JSON at column %d of the record: %w; %s", syntax.Offset, syntax, advice)
}
