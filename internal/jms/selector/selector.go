// Package selector parses and evaluates JMS message selectors (JMS 1.1 section
// 3.8.1). It knows nothing of messages: the caller supplies a value for each
// identifier, which may have several texts, no type, or a part that is not known.
//
// Where the specification is silent, it chooses as follows.
//
//   - Whole numbers have 64 bits and are exact. An Int does not wrap at 32 bits.
//   - Overflow, a whole number divided by zero, and arithmetic on a string or boolean are unknown.
//   - Floating point is Java's: 1.0 / 0 is infinite, -0.0 = 0.0, NaN equals nothing, and a Float 0.1 equals 0.1f but not 0.1.
//   - <, > and BETWEEN on two string properties are false.
//   - NOT LIKE and NOT IN on a value that is no string are false, and so is a value that is no boolean as a condition.
//   - A literal out of range is an error, and so is an ESCAPE character before an ordinary character or at the end.
//   - Arithmetic applies to each of several values, and is unknown between two names that both have several.
package selector

const (
	// MaxLength is the longest selector, in bytes.
	MaxLength = 1 << 20
	// MaxDepth is the deepest nesting of parentheses, NOT and signs.
	MaxDepth = 500
)

// Selector is a parsed selector. It is safe for concurrent use.
type Selector struct {
	root        expression
	identifiers []string
	tests       []Test
}

// Test is a place where the selector compares an identifier with a literal.
type Test struct {
	Identifier string
	Literal    Value
	// Pattern is set for LIKE.
	Pattern bool
}

// IsName reports whether a selector can use text as a name.
func IsName(text string) bool {
	tokens, err := tokenize(text, nil)
	return err == nil && len(tokens) == 2 && tokens[0].kind == nameToken && tokens[0].text == text
}

// Identifiers returns each distinct identifier, in order of first use.
func (s *Selector) Identifiers() []string { return s.identifiers }

// Tests returns the comparisons with literals, from which callers derive hints.
func (s *Selector) Tests() []Test { return s.tests }

// Match reports whether the selector is true, as opposed to false or null. values is parallel to
// Identifiers. If the answer depends on something unknown, the error says what.
func (s *Selector) Match(values []Value) (bool, error) {
	o := s.root.evaluate(values).outcome()
	if o.most == yes && o.least != yes {
		return false, o.why
	}
	return o.least == yes, nil
}
